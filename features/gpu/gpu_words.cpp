#include "features/gpu/gpu_words.h"

#include <fmt/format.h>

#include "analyzer/render/numbers.h"

namespace sepia::analyzer::gpu {

using result::OffloadKind;

std::string kind_word(OffloadKind kind) {
    if (kind >= OffloadKind::wait) return kind == OffloadKind::wait ? "wait" : "build";
    return kind == OffloadKind::kernel ? "kernel" : "transfer";
}

std::string direction_words(OffloadKind kind) {
    constexpr const char* kByKind[] = {"", "to device", "to host", "on device", "shared", "", ""};
    return kByKind[static_cast<size_t>(kind)];
}

bool moves_bytes(OffloadKind kind) {
    return kind >= OffloadKind::to_device && kind <= OffloadKind::on_device;
}

std::string brief_time(Nanoseconds time) {
    if (time >= 999'500 * kMicrosecond) return format_duration(time);
    if (time < kMicrosecond) return time == 0 ? "0 s" : fmt::format("{} ns", time);
    const bool is_short = time < 999'500;
    return fmt::format("{:.3g} {}", static_cast<double>(time) / (is_short ? 1e3 : 1e6),
                       is_short ? "µs" : "ms");
}

std::string brief_bytes(uint64_t bytes) {
    return format_value(bytes, Style::bytes);
}

std::string brief_rate(uint64_t bytes, Nanoseconds time) {
    return time == 0 ? ""
                     : fmt::format("{:.2f} GB/s", static_cast<double>(bytes) / static_cast<double>(time));
}

}  // namespace sepia::analyzer::gpu
