// A hash table from 64-bit keys, for the lookups made for every frame of every sample. It takes one cache
// miss where std::unordered_map takes two or three, and offers no erasing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace sepia {

// The empty statement is needed: GCC 12 takes a function that only prefetches for pure, and drops its calls.
inline void fetch_ahead(const void* address) {
    __builtin_prefetch(address);
    asm volatile("" : : "r"(address));
}

constexpr uint64_t pair_key(uint32_t one, uint32_t other) {
    return uint64_t{one} << 32 | other;
}

template <class Value, template <class> class Allocator = std::allocator>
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
        size_t index = index_of(key);
        if (slots_[index].key == key) [[likely]] {
            return slots_[index].value;
        }
        Value value = make();
        if (10 * ++size_ > 7 * slots_.size()) {
            grow();
            index = index_of(key);
        }
        return (slots_[index] = {key, std::move(value)}).value;
    }

    // Null where absent.
    const Value* find(uint64_t key) const {
        if (key == kVacant) return of_vacant_key_.empty() ? nullptr : &of_vacant_key_.front();
        const Slot& slot = slots_[index_of(key)];
        return slot.key == key ? &slot.value : nullptr;
    }

    // Before a look-up, so that the cache misses of several overlap. A search often runs on into the next
    // line.
    void prefetch(uint64_t key) const {
        const size_t index = home_of(key);
        fetch_ahead(&slots_[index]);
        fetch_ahead(&slots_[(index + 4) & (UINT64_MAX >> shift_)]);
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

    // So aligned, a slot with a 32-bit id takes 12 bytes and not 16. A call tree has millions of those.
    using Key [[gnu::aligned(4)]] = uint64_t;

    struct Slot {
        Key key = kVacant;
        Value value{};
    };
    using Slots = std::vector<Slot, Allocator<Slot>>;

    size_t home_of(uint64_t key) const { return ((key ^ (key >> 29)) * 0x9e3779b97f4a7c15) >> shift_; }

    // Of the slot that holds `key`, or else where it belongs.
    size_t index_of(uint64_t key) const {
        size_t index = home_of(key);
        while (slots_[index].key != key && slots_[index].key != kVacant)
            index = (index + 1) & (UINT64_MAX >> shift_);
        return index;
    }

    void grow() {
        Slots old = std::exchange(slots_, Slots(2 * slots_.size()));
        --shift_;
        for (Slot& slot : old) {
            if (slot.key != kVacant) slots_[index_of(slot.key)] = std::move(slot);
        }
    }

    Slots slots_ = Slots(8);
    unsigned shift_ = 61;  // Leaves as many bits as index the slots.
    size_t size_ = 0;
    std::vector<Value> of_vacant_key_;
};

}  // namespace sepia
