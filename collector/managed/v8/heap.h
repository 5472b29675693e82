// Reads the objects of V8's heap. The garbage collector may have moved or freed any of them.
#pragma once

#include <functional>
#include <unordered_map>

#include "collector/managed/runtime/target.h"

namespace sepia::collector::managed::v8 {

// A small integer, or a pointer to an object.
using Tagged = uint64_t;

constexpr bool is_object(Tagged value) {
    return (value & 1) != 0;
}
constexpr bool is_integer(Tagged value) {
    return static_cast<uint32_t>(value) == 0;
}
constexpr int32_t integer_of(Tagged value) {
    return static_cast<int32_t>(value >> 32);
}
constexpr RuntimeAddress address_of(Tagged object) {
    return object & ~Tagged{3};  // A weak pointer has one more bit.
}

class Heap {
public:
    static constexpr uint32_t kNoType = UINT32_MAX;
    static constexpr uint32_t kArrayLength = 8;
    static constexpr uint32_t kArrayData = 16;

    explicit Heap(Target& target) : target_(target) {}

    // 0 where it cannot be read.
    Tagged field(Tagged object, uint64_t offset) {
        return is_object(object) ? target_.word(address_of(object) + offset) : 0;
    }

    Tagged element(Tagged array, uint64_t index) { return field(array, kArrayData + index * sizeof array); }
    uint32_t length_of(Tagged array) { return std::max(integer_of(field(array, kArrayLength)), 0); }

    uint32_t type_of(Tagged object) { return type_by_map(field(object, 0)); }
    uint32_t type_by_map(Tagged map);

    // The contents of a ByteArray.
    std::string bytes_of(Tagged array);

    // Hands over a string in pieces, as a script's source may have megabytes. False for what is no string, is
    // empty, or has more than `most` code units.
    using TextVisitor = std::function<void(std::u16string_view)>;
    bool visit_text(Tagged string, size_t most, const TextVisitor& visit);
    std::string name_of(Tagged string);  // In UTF-8; empty for none.

private:
    bool visit_part(Tagged string, uint64_t from, uint64_t count, const TextVisitor& visit, int& pieces_left);

    Target& target_;
    std::unordered_map<Tagged, uint32_t> types_;  // Of the maps that V8 starts with, which never move.
};

}  // namespace sepia::collector::managed::v8
