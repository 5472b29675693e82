#include "cli/commands/scope_options.h"

#include <fmt/format.h>

#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::cli {
namespace {

using Units = std::vector<std::pair<std::string_view, double>>;

constexpr double kMebibyte = 1 << 20;
constexpr Nanoseconds kShortestInterval = 100 * kMillisecond;

// A number with one of the suffixes, in any letter case.
std::optional<double> parse_quantity(const std::string& typed, const Units& units) {
    const std::string lower = text::lower_case(typed);
    const size_t digits = std::min(lower.find_first_not_of("0123456789."), lower.size());
    const auto number = text::parse_real(std::string_view(lower).substr(0, digits));
    for (const auto& [suffix, scale] : units) {
        if (number && suffix == lower.substr(digits) && *number * scale < 1e18) return *number * scale;
    }
    return std::nullopt;
}

Option::Setter time_setter(const char* name, std::optional<Nanoseconds>& target, Nanoseconds least) {
    return [name, &target, least](const std::string& typed) {
        const auto time =
            parse_quantity(typed, {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"m", 60e9}, {"h", 3600e9}});
        if (!time || *time < static_cast<double>(least)) {
            throw Error(
                fmt::format("--{} takes {} or more seconds, or a time such as 500ms, 5m or 2h; not '{}'",
                            name, to_seconds(least), typed));
        }
        target = static_cast<Nanoseconds>(*time);
    };
}

}  // namespace

uint64_t parse_size(const char* option, const std::string& typed) {
    Units units{{"", kMebibyte}};
    for (const auto suffix : {"k", "kb", "kib"}) units.emplace_back(suffix, 1024);
    for (const auto suffix : {"m", "mb", "mib"}) units.emplace_back(suffix, kMebibyte);
    for (const auto suffix : {"g", "gb", "gib"}) units.emplace_back(suffix, 1024 * kMebibyte);
    const auto size = parse_quantity(typed, units);
    if (!size)
        throw Error(fmt::format("--{} takes MiB, or a size such as 500K or 2G; not '{}'", option, typed));
    return *size == 0 ? UINT64_MAX : static_cast<uint64_t>(*size);
}

ScopeOptions::ScopeOptions(Options& options, collector::Request& request) : request_(request) {
    collector::ScopeRequest& scope = request.scope;
    collector::Schedule& schedule = request.schedule;
    options.value("pid,p", "PID,...", "Profile running processes, with their threads and descendants.",
                  [&scope](std::string typed) {
                      std::replace(typed.begin(), typed.end(), ',', ' ');
                      const auto words = text::words(typed);
                      if (words.empty()) throw Error("--pid got no process id. Is the program running?");
                      for (const std::string_view word : words) {
                          const auto pid = text::parse_integer<uint32_t>(word);
                          if (pid.value_or(0) == 0)
                              throw Error(fmt::format("--pid takes process ids, not '{}'", word));
                          scope.pids.push_back(*pid);
                      }
                  });
    options.text("cgroup", Placeholder::file("PATH"),
                 "Profile a cgroup or a systemd service, across its restarts.", scope.cgroup);
    options.flag("system-wide,a", "Profile everything that runs.", scope.system_wide);
    options.value("duration,d", "S", "End the collection, but not the target, after S seconds.",
                  time_setter("duration", schedule.duration, kMillisecond));
    options.flag("end-command", "Send the command SIGTERM if the collection ends first.",
                 request.ends_command);
    options.flag("start-paused", "Collect nothing until resumed.", schedule.start_paused);
    options.value("resume-after", "S", "Start paused, and resume after S seconds.",
                  time_setter("resume-after", schedule.resume_after, 0));
    options.value(
        "data-limit", "MIB",
        "End the collection when the result is this large. Under --continuous, remove the oldest "
        "intervals instead; default: 1024. 0 is no limit.",
        [&schedule](const std::string& typed) { schedule.data_limit = parse_size("data-limit", typed); });
    options.value("trace-limit", "MIB",
                  "The largest trace. Beyond it mpi-trace keeps only a rank's totals (default: 128), and "
                  "processor-trace "
                  "stops tracing (default: 32). 0 is no limit.",
                  [this](const std::string& typed) { trace_limit_ = parse_size("trace-limit", typed); });
    options.flag("continuous", "Always-on profiling: 49 Hz, and a new part at each interval.", continuous_);
    options.value("interval", "S", "With --continuous. Default: 60.",
                  time_setter("interval", interval_, kShortestInterval));
    options.value(
        "cpu-budget", "PERCENT",
        "With --continuous: lower the rate where the collector takes more of one CPU. Default: 1.",
        [this](const std::string& typed) {
            cpu_budget_ = parse_quantity(typed, {{"", 0.01}, {"%", 0.01}});
            if (cpu_budget_.value_or(0) <= 0) {
                throw Error(fmt::format("--cpu-budget takes a percentage above 0, not '{}'", typed));
            }
        });
}

void ScopeOptions::check_for_trace() {
    const char* name = request_.analysis->name;
    if (request_.plan.trace_limit == 0) {
        if (trace_limit_) throw Error("--trace-limit goes with: collect mpi-trace, or processor-trace");
    } else if (request_.plan.traits.has(result::Trait::exact_counts)) {
        if (request_.scope.system_wide || !request_.scope.cgroup.empty() || continuous_)
            throw Error(
                fmt::format("{} traces one command or --pid, for a short time. Leave out --system-wide, "
                            "--cgroup and --continuous.",
                            name));
        if (request_.regions.empty() && !request_.schedule.duration)
            throw Error(
                "a trace of everything fills its limit within a second. Name a function with --region "
                "FUNCTION, or a time with --duration S");
    } else if (request_.scope.is_given()) {
        throw Error(
            fmt::format("{0} preloads a library, so it cannot use --pid, --cgroup or --system-wide. Start "
                        "the program under it: mpirun collect {0} -r DIR -- COMMAND",
                        name));
    } else if (continuous_) {
        throw Error(fmt::format("{} matches messages over the whole run, so leave out --continuous", name));
    }
    request_.plan.trace_limit = trace_limit_.value_or(request_.plan.trace_limit);
}

void ScopeOptions::check_and_apply() {
    const collector::ScopeRequest& scope = request_.scope;
    collector::Schedule& schedule = request_.schedule;
    if (int{!scope.pids.empty()} + int{!scope.cgroup.empty()} + int{scope.system_wide} > 1) {
        throw Error("give only one of --pid, --cgroup and --system-wide");
    }
    schedule.start_paused |= schedule.resume_after.value_or(0) > 0;
    if (schedule.resume_after && schedule.duration && *schedule.resume_after >= *schedule.duration) {
        throw Error("--duration counts from the start, so it must be longer than --resume-after");
    }
    if (!continuous_) {
        if (interval_ || cpu_budget_) throw Error("--interval and --cpu-budget go with --continuous");
        return;
    }
    const collector::Continuous defaults;
    schedule.continuous = {interval_.value_or(defaults.interval),
                           schedule.data_limit.value_or(defaults.disk_limit),
                           cpu_budget_.value_or(defaults.cpu_budget)};
    schedule.data_limit.reset();
}

}  // namespace sepia::cli
