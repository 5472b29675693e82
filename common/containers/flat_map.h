// A hash table from 64-bit keys, for the lookups made for every frame of every sample. It takes one cache
// miss where std::unordered_map takes two or three, and offers no erasing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace sepia {

template <class Value>
class FlatMap {
public:
    // The value of `key`, which `make()` gives the first time. `make` must not use this map. The reference
    // holds until the next call.
    template <class Make>
    Value& find_or_make(uint64_t key, Make make) {
        if (key == kVacant) [[unlikely]] {
            if (of_vacant_key_.empty()) of_vacant_key_.push_back(make());
            return of_vacant_key_.front();
        }
        if (Slot& slot = slots_[index_of(key)]; slot.key == key) [[likely]] {
            return slot.value;
        }
        Value value = make();
        if (4 * ++size_ > 3 * slots_.size()) grow();
        return (slots_[index_of(key)] = {key, std::move(value)}).value;
    }

    // Null where absent.
    const Value* find(uint64_t key) const {
        if (key == kVacant) return of_vacant_key_.empty() ? nullptr : &of_vacant_key_.front();
        const Slot& slot = slots_[index_of(key)];
        return slot.key == key ? &slot.value : nullptr;
    }

    size_t size() const { return size_ + of_vacant_key_.size(); }

    // Keeps its memory.
    void clear() {
        std::fill(slots_.begin(), slots_.end(), Slot{});
        of_vacant_key_.clear();
        size_ = 0;
    }

private:
    static constexpr uint64_t kVacant = UINT64_MAX;

    struct Slot {
        uint64_t key = kVacant;
        Value value{};
    };

    // Of the slot that holds `key`, or else where it belongs.
    size_t index_of(uint64_t key) const {
        size_t index = ((key ^ (key >> 29)) * 0x9e3779b97f4a7c15) >> shift_;
        while (slots_[index].key != key && slots_[index].key != kVacant)
            index = (index + 1) & (UINT64_MAX >> shift_);
        return index;
    }

    void grow() {
        std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
        --shift_;
        for (Slot& slot : old) {
            if (slot.key != kVacant) slots_[index_of(slot.key)] = std::move(slot);
        }
    }

    std::vector<Slot> slots_ = std::vector<Slot>(8);
    unsigned shift_ = 61;  // Leaves as many bits as index the slots.
    size_t size_ = 0;
    std::vector<Value> of_vacant_key_;
};

}  // namespace sepia
