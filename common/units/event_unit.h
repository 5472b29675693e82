// What an event's periods and counts are of.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace sepia {

enum class EventUnit : uint8_t { events, nanoseconds, cycles, microjoules, bytes };

// In results and in reports alike.
constexpr auto stored_names(EventUnit) {
    return std::to_array<std::string_view>({"events", "ns", "cycles", "microjoules", "bytes"});
}

constexpr EventUnit for_unknown_name(EventUnit) {
    return EventUnit::events;
}

inline std::string name_of(EventUnit unit) {
    return std::string(stored_names(unit)[static_cast<size_t>(unit)]);
}

}  // namespace sepia
