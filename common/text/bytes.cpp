#include "common/text/bytes.h"

#include <fmt/format.h>

#include <cmath>

namespace sepia::text {

std::string format_bytes(double bytes) {
    constexpr double kRoundsToNextUnit = 1023.95;
    if (std::abs(bytes) < 1023.5) return fmt::format("{:.0f} B", bytes);
    for (const char* unit : {"KiB", "MiB", "GiB"}) {
        if (std::abs(bytes /= 1024) < kRoundsToNextUnit) return fmt::format("{:.1f} {}", bytes, unit);
    }
    return fmt::format("{:.1f} TiB", bytes / 1024);
}

}  // namespace sepia::text
