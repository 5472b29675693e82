#include "collector/session/cpu_budget.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace sepia::collector {
namespace {

constexpr Nanoseconds kWindow = kSecond;
constexpr unsigned kCalmWindowsBeforeRaising = 30;
constexpr Nanoseconds kShortestJudged = 2 * kSecond;
constexpr double kLoadWorthAWarning = 1.25;

// Following a fork, exec, mapping or exit costs at least what a sample does, and no rate changes their
// number.
bool is_mostly_tracking(const CpuBudget::Usage& usage) {
    return usage.task_records > usage.samples;
}

}  // namespace

std::optional<uint64_t> CpuBudget::review(const Usage& now) {
    if (!window_start_) window_start_ = now;
    const Usage window = now.since(*window_start_);
    if (window.time < kWindow) return std::nullopt;
    window_start_ = now;
    if (!judged_until_) judged_until_ = now;  // The first window is mostly work that is done once.
    if (!can_change_rate_) return std::nullopt;

    // The lesser of two windows: reading a module's symbols is a burst that a lower rate would not avoid.
    const double load = load_of(window);
    const double lasting_load = std::min(load, std::exchange(previous_load_, load));
    calm_windows_ = load < 0.4 ? calm_windows_ + 1 : 0;

    uint64_t wanted = frequency_;
    if (lasting_load > 1 && !is_mostly_tracking(window))
        wanted = std::max<uint64_t>(1, static_cast<uint64_t>(0.7 * frequency_ / lasting_load));
    if (calm_windows_ >= kCalmWindowsBeforeRaising) wanted = std::min(asked_, 2 * frequency_);
    if (wanted == frequency_) return std::nullopt;
    previous_load_ = 0;
    calm_windows_ = 0;
    return frequency_ = wanted;
}

std::optional<Note> CpuBudget::verdict(const Usage& now) {
    if (!judged_until_ || now.time - judged_until_->time < kShortestJudged) return std::nullopt;
    const Usage usage = now.since(*std::exchange(judged_until_, now));
    if (load_of(usage) < kLoadWorthAWarning) return std::nullopt;
    const char* cause =
        is_mostly_tracking(usage)
            ? "Most of that went to following new processes, which no rate changes. Narrow the scope "
              "with --pid or --cgroup, or raise the budget."
        : can_change_rate_ ? "Start with a lower -F, use --stacks fp, or raise the budget."
                           : "This backend cannot lower its rate: lower -F.";
    return warning(fmt::format(
        "--cpu-budget was not held: the collector used {:.1f}% of a CPU, and {:g}% was allowed. {}",
        100 * share_ * load_of(usage), 100 * share_, cause));
}

}  // namespace sepia::collector
