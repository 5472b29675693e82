// Two containers for what is in flight: rows come and go by the million, and few are there at once.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace sepia::analyzer::mpi {

// Rows with ids that are used again. A reference holds until the next `add`.
template <class Row>
class Pool {
public:
    uint32_t add(const Row& row) {
        if (free_.empty()) {
            rows_.push_back(row);
            return rows_.size() - 1;
        }
        const uint32_t id = free_.back();
        free_.pop_back();
        rows_[id] = row;
        return id;
    }

    void remove(uint32_t id) { free_.push_back(id); }
    Row& operator[](uint32_t id) { return rows_[id]; }
    const Row& operator[](uint32_t id) const { return rows_[id]; }

private:
    std::vector<Row> rows_;
    std::vector<uint32_t> free_;
};

inline uint64_t hash_of(uint64_t key) {
    return (key ^ (key >> 29)) * 0x9e3779b97f4a7c15;
}

// As FlatMap, but with erasing, and for any key that has a hash_of. A pointer holds until the next change.
template <class Key, class Value>
class ErasingMap {
public:
    const Value* find(const Key& key) const {
        const Slot& slot = slots_[index_of(key)];
        return slot.is_used ? &slot.value : nullptr;
    }

    Value* find(const Key& key) { return const_cast<Value*>(std::as_const(*this).find(key)); }

    Value& operator[](const Key& key) {
        if (2 * size_ >= slots_.size()) [[unlikely]]
            grow();
        Slot& slot = slots_[index_of(key)];
        if (!slot.is_used) {
            slot = {key, {}, true};
            ++size_;
        }
        return slot.value;
    }

    // Later entries of its run move up, so that no search meets a hole.
    void erase(const Key& key) {
        size_t hole = index_of(key);
        if (!slots_[hole].is_used) return;
        for (size_t next = (hole + 1) & mask(); slots_[next].is_used; next = (next + 1) & mask()) {
            if (((next - home_of(slots_[next].key)) & mask()) < ((next - hole) & mask())) continue;
            slots_[hole] = slots_[next];
            hole = next;
        }
        slots_[hole].is_used = false;
        --size_;
    }

    size_t size() const { return size_; }

    std::vector<Key> keys() const {
        std::vector<Key> keys;
        for (const Slot& slot : slots_) {
            if (slot.is_used) keys.push_back(slot.key);
        }
        return keys;
    }

private:
    struct Slot {
        Key key{};
        Value value{};
        bool is_used = false;
    };

    size_t mask() const { return UINT64_MAX >> shift_; }
    size_t home_of(const Key& key) const { return hash_of(key) >> shift_; }

    size_t index_of(const Key& key) const {
        size_t index = home_of(key);
        while (slots_[index].is_used && !(slots_[index].key == key)) index = (index + 1) & mask();
        return index;
    }

    void grow() {
        const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
        --shift_;
        for (const Slot& slot : old) {
            if (slot.is_used) slots_[index_of(slot.key)] = slot;
        }
    }

    std::vector<Slot> slots_ = std::vector<Slot>(8);
    unsigned shift_ = 61;
    size_t size_ = 0;
};

}  // namespace sepia::analyzer::mpi
