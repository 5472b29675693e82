// How a result holds the heap: as samples that each add to, or take from, what one stack holds.
//
// A sample sums up a short stretch of time. Within a stretch the frees come first, so the running sum of all
// samples is highest at the end of one, and the collector ends one at each new peak.
#pragma once

#include <algorithm>
#include <string>

#include "common/result/part.h"

namespace sepia::result {

// The two are never added up. An event's `group` says which it is of.
enum class Memory : uint8_t {
    heap,    // malloc and its family.
    mapped,  // Anonymous mmap and brk, apart from the calls of the allocator itself.
};
inline constexpr size_t kMemories = 2;

// A block that is freed within this time is short-lived.
inline constexpr Nanoseconds kShortLife = 10 * kMillisecond;

inline std::string name_of(Memory memory) {
    return memory == Memory::heap ? "heap" : "mapped";
}

inline Memory memory_of(const Event& event) {
    return event.group == 0 ? Memory::heap : Memory::mapped;
}

inline bool has_heap(const Part& part) {
    return std::ranges::any_of(part.events, [](const Event& event) { return event.heap != HeapRole::none; });
}

constexpr bool takes_away(HeapRole role) {
    return role >= HeapRole::freed;
}

// What a sample does to the bytes that are held.
inline int64_t heap_change(const Sample& sample, const Event& event) {
    constexpr uint64_t kMoreThanAnyAddressSpace = uint64_t{1} << 57;
    const auto bytes = static_cast<int64_t>(std::min(sample.period, kMoreThanAnyAddressSpace));
    return event.heap == HeapRole::allocated ? bytes : takes_away(event.heap) ? -bytes : 0;
}

// Of a sample's weight.
inline double variance_of(const Sample& sample, const Event& event) {
    return static_cast<double>(sample.variance) * static_cast<double>(event.period);
}

}  // namespace sepia::result
