// Findings on what the user's code makes libraries and the kernel do, and on how it was built.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/numbers.h"
#include "common/os/files.h"
#include "features/advice/finders.h"

namespace sepia::analyzer::advice {
namespace {

constexpr double kLeastCostPercent = 10;
constexpr double kLeastUnseenKernelPercent = 40;
// A write of one byte to a file spends about a fifth of its time on the way in and out.
constexpr double kLeastEdgePercent = 10;
constexpr double kMostMovingPercent = 30;
// Where the kernel is not sampled, so that no copying shows.
constexpr double kLeastUserEdgePercent = 22;
constexpr uint64_t kFewestEdgeSamples = 10;

struct CostRule {
    Cost cost;
    const char* kind;
    const char* subject;
    const char* action;
};

constexpr CostRule kCostRules[] = {
    {Cost::allocation, "allocation", "Allocating and freeing memory",
     "Allocate once, outside the loop, and use the memory again; reserve a container's size; or take small "
     "objects from a pool. To gain with no change of code, preload a faster allocator, such as jemalloc or "
     "tcmalloc."},
    {Cost::copying, "copying", "Copying memory",
     "Pass a reference or a view in place of a copy, or move or swap the buffers. Where elements are shifted "
     "to "
     "insert or remove one, use a ring buffer or a deque."},
    {Cost::string_length, "string-length", "Searching for the ends of strings",
     "Keep each string's length, and find it once: not in a loop's condition, and not anew for each append."},
    {Cost::exception, "exceptions", "Throwing and catching exceptions",
     "A throw costs a microsecond or more. For an outcome that is common, return a status or an optional."},
    {Cost::page_fault, "page-faults", "The kernel's work on page faults",
     "Keep large buffers and use them again, since each fresh page faults. If malloc returns them to the "
     "kernel, "
     "raise MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_. Memory that is touched once faults less with "
     "huge "
     "pages: madvise(MADV_HUGEPAGE), or GLIBC_TUNABLES=glibc.malloc.hugetlb=1."},
};

template <class Key>
std::vector<std::pair<Key, Nanoseconds>> heaviest_two(const std::map<Key, Nanoseconds>& times) {
    std::vector<std::pair<Key, Nanoseconds>> two(times.begin(), times.end());
    std::ranges::stable_sort(two, std::greater{}, &std::pair<Key, Nanoseconds>::second);
    if (two.size() > 2) two.erase(two.begin() + 2, two.end());
    return two;
}

std::string chief_call(const CostSum& sum) {
    return sum.by_call.empty() ? "" : heaviest_two(sum.by_call).front().first;
}

// Gives it the heaviest line, and says how much of the time is that line's.
void add_at_line(const CostSum& sum, Finding finding, Findings& findings) {
    const auto lines = heaviest_two(sum.by_line);
    if (!lines.empty()) {
        std::tie(finding.function, finding.source_line) = lines.front().first;
        const auto percent = [&sum](Nanoseconds time) { return percent_of(time, sum.time.weight); };
        if (percent(lines.front().second) < 95) {
            finding.evidence +=
                fmt::format(" This {} caused {:.0f}% of it",
                            finding.source_line.empty() ? "function" : "line", percent(lines.front().second));
            if (const auto& [function, line] = lines.back().first; lines.size() > 1) {
                finding.evidence +=
                    fmt::format(", and {} {:.0f}%", line.empty() ? function : os::base_name(line),
                                percent(lines.back().second));
            }
            finding.evidence += '.';
        }
    }
    findings.push_back(std::move(finding));
}

Finding tiny_calls(const Survey& survey, const CostSum& sum, Nanoseconds time, const std::string& proof) {
    const std::string call = chief_call(sum);
    const bool is_transfer = call.find("read") != call.npos || call.find("write") != call.npos ||
                             call.starts_with("send") || call.starts_with("recv");
    return {.kind = "tiny-system-calls",
            .evidence = fmt::format("System calls{} took {}. Each does little: {}.",
                                    call.empty() ? "" : ", most of all " + call + ",",
                                    survey.share_text(time), proof),
            .seconds = to_seconds(time),
            .action = is_transfer
                          ? "Move more in each call: use a buffer of 64 KiB or so, do not flush after each "
                            "line, and gather pieces with writev or sendmmsg."
                          : "Make the call less often: keep its answer, or keep the file open."};
}

void on_kernel_time(const Survey& survey, Findings& findings) {
    const CostSum& sum = survey.costs[static_cast<size_t>(Cost::system_call)];
    const Nanoseconds time = sum.time.weight + survey.unsampled_kernel;
    const double edge_percent = percent_of(sum.at_edge.weight, time);
    const bool has_edge = sum.at_edge.samples >= kFewestEdgeSamples;
    if (survey.sees_kernel) {
        if (!survey.matters(sum.time, kLeastCostPercent) || !has_edge || edge_percent < kLeastEdgePercent ||
            percent_of(sum.moving, time) > kMostMovingPercent)
            return;
        const std::string proof =
            fmt::format("{:.0f}% of that went on entering and leaving the kernel", edge_percent);
        return add_at_line(sum, tiny_calls(survey, sum, time, proof), findings);
    }
    const Amount accounted{time, survey.unsampled_kernel == 0 ? sum.time.samples : UINT64_MAX};
    if (!survey.matters(accounted, kLeastUnseenKernelPercent)) return;
    if (survey.unsampled_kernel != 0 && has_edge && !sum.by_call.empty() &&
        edge_percent >= kLeastUserEdgePercent) {
        const std::string proof = fmt::format(
            "the few instructions around the calls took {:.0f}% of that. The kernel was not sampled, so all "
            "of its "
            "time is counted here",
            edge_percent);
        return add_at_line(sum, tiny_calls(survey, sum, time, proof), findings);
    }
    Finding finding{.kind = "kernel-time",
                    .evidence = fmt::format("The kernel took {}, and this collection could not look into it.",
                                            survey.share_text(time)),
                    .seconds = to_seconds(time),
                    .action =
                        "Collect as root, or with kernel.perf_event_paranoid at 1, to tell page faults from "
                        "system calls. Without either, 'collect events -e page-faults' finds the lines that "
                        "fault."};
    if (has_edge && !sum.by_line.empty() && !sum.by_call.empty()) {
        std::tie(finding.function, finding.source_line) = heaviest_two(sum.by_line).front().first;
        finding.evidence +=
            fmt::format(" The calls that showed most were to {}, from here.", chief_call(sum));
    }
    findings.push_back(std::move(finding));
}

}  // namespace

void on_library_costs(const Survey& survey, Findings& findings) {
    for (const CostRule& rule : kCostRules) {
        const CostSum& sum = survey.costs[static_cast<size_t>(rule.cost)];
        if (!survey.matters(sum.time, kLeastCostPercent)) continue;
        const std::string call = rule.cost == Cost::exception ? "" : chief_call(sum);
        add_at_line(
            sum,
            {.kind = rule.kind,
             .evidence = fmt::format("{} took {}{}.", rule.subject, survey.share_text(sum.time.weight),
                                     call.empty() ? "" : ", most of all in " + call),
             .seconds = to_seconds(sum.time.weight),
             .action = rule.action},
            findings);
    }
    on_kernel_time(survey, findings);
}

void on_unoptimised_code(const Survey& survey, Findings& findings) {
    std::map<std::string, std::vector<const HotFunction*>> by_module;
    for (const auto& [key, function] : survey.functions) {
        if (function.stack_share) by_module[key.module].push_back(&function);
    }
    for (const auto& [module, functions] : by_module) {
        Amount time;
        for (const HotFunction* function : functions) time += function->time;
        if (!survey.matters(time, kLeastCostPercent)) continue;
        const HotFunction& chief = *std::ranges::max(functions, {}, [](const HotFunction* function) {
            return std::pair(function->is_own, function->time.weight);
        });
        findings.push_back(
            {"unoptimised-code",
             fmt::format(
                 "{} of {}, with {}, {} built without optimisation: {:.0f}% of this one's instructions load "
                 "or store a variable on the stack, while registers lie idle.",
                 counted(functions.size(), "hot function"), chief.module.name, survey.share_text(time.weight),
                 functions.size() == 1 ? "was" : "were", 100 * chief.stack_share.value_or(0)),
             chief.name, chief.source_line, to_seconds(time.weight),
             "Build with -O2, and keep -g. In CMake that is CMAKE_BUILD_TYPE=RelWithDebInfo, and in Cargo "
             "--release. "
             "Then profile again, as the hot spots will move."});
    }
}

}  // namespace sepia::analyzer::advice
