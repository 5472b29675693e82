#include "collector/session/cpu_budget.h"

#include <algorithm>
#include <utility>

namespace sepia::collector {
namespace {

constexpr Nanoseconds kWindow = kSecond;
constexpr unsigned kCalmWindowsBeforeRaising = 30;

}  // namespace

std::optional<uint64_t> CpuBudget::review(Nanoseconds now, Nanoseconds cpu_time) {
    if (window_start_ != 0 && now - window_start_ < kWindow) return std::nullopt;
    const Nanoseconds start = std::exchange(window_start_, now);
    const Nanoseconds spent = cpu_time - std::exchange(cpu_time_then_, cpu_time);
    if (start == 0) return std::nullopt;

    // The lesser of two windows: reading a module's symbols is a burst that a lower rate would not avoid.
    const double load = to_seconds(spent) / to_seconds(now - start) / share_;
    const double lasting_load = std::min(load, std::exchange(previous_load_, load));
    calm_windows_ = load < 0.4 ? calm_windows_ + 1 : 0;

    uint64_t wanted = frequency_;
    if (lasting_load > 1)
        wanted = std::max<uint64_t>(1, static_cast<uint64_t>(0.7 * frequency_ / lasting_load));
    if (calm_windows_ >= kCalmWindowsBeforeRaising) wanted = std::min(asked_, 2 * frequency_);
    if (wanted == frequency_) return std::nullopt;
    previous_load_ = 0;
    calm_windows_ = 0;
    return frequency_ = wanted;
}

}  // namespace sepia::collector
