// Why stacks stopped short of their root, and what would complete them.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "analyzer/reports/caveats.h"
#include "analyzer/reports/import_fixes.h"

namespace sepia::analyzer {
namespace {

using result::StackRoot;

Truncation describe(StackRoot root, const result::Run& run) {
    switch (root) {
        case StackRoot::not_collected:
            return {"not_collected", "no stack collected", "Collect with --stacks full."};
        case StackRoot::copy_too_short: {
            const bool is_most = run.stack_copy_bytes >= 60 * 1024 && run.shortened_stacks == 0;
            return {"copy_too_short",
                    fmt::format("deeper than the {} KiB copied", (run.stack_copy_bytes + 512) / 1024),
                    is_most ? "Build with -fno-omit-frame-pointer, and collect with --stacks fp."
                            : "A lower -F or a longer --period, and a higher 'ulimit -l', leave room for a "
                              "longer copy."};
        }
        case StackRoot::no_unwind_info:
            return {"no_unwind_info", "code without unwind tables",
                    "Build it with -fasynchronous-unwind-tables, or give its assembly CFI directives."};
        case StackRoot::no_frame_pointer:
            return {"no_frame_pointer", "code without frame pointers", "Collect with --stacks full."};
        case StackRoot::unmapped_code:
            return {"unmapped_code", "an address in no known mapping",
                    run.lost_records != 0 ? "Records of mappings were lost: lower -F."
                                          : "Assembly or coroutines that switch stacks need CFI directives."};
        case StackRoot::below_stack:
            return {"below_stack", "a frame kept in the red zone",
                    "perf_event_open cannot copy the red zone, which some assembly uses. Every other "
                    "backend can, and --backend timer needs no privilege."};
        case StackRoot::bad_unwind_info:
            return {"bad_unwind_info", "unusable unwind tables",
                    "Hand-written assembly needs true CFI directives."};
        case StackRoot::stack_unreadable:
            return {"stack_unreadable", "a stack that the kernel could not read",
                    "That happens while a stack's pages are faulted in, as in many short processes."};
        case StackRoot::other_stack:
            return {"other_stack", "callers on another stack",
                    "Only the stack in use is copied, so sigaltstack handlers and coroutines end there."};
        case StackRoot::too_deep:
            return {"too_deep", "more frames than the unwinder's limit", "Look for runaway recursion."};
        case StackRoot::before_trace:
            return {"before_trace", "callers that were not traced",
                    "A trace knows only the calls that it saw being made."};
        default:
            return {"unknown", "an unknown reason", ""};
    }
}

// No compiler flag or option of `collect` helps where the unwinder stopped in generated code, or at a fiber's
// first frame.
void fit_to_ends(StackRoot root, const RunFigures& figures, Truncation& truncation) {
    if (root != StackRoot::no_unwind_info && root != StackRoot::no_frame_pointer &&
        root != StackRoot::unmapped_code && root != StackRoot::bad_unwind_info)
        return;
    const auto& ends = figures.ends[static_cast<size_t>(root)];
    std::array<size_t, kStackEnds> order{};
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&ends](size_t end) { return ends[end]; });
    const std::string fixes[kStackEnds] = {
        truncation.fix, jit_stacks_fix(figures.runtimes),
        "Those that end where a fiber or coroutine starts lack nothing, as it has no callers."};
    truncation.fix = fixes[order.front()];
    for (const size_t end : std::span(order).subspan(1)) {
        if (5 * ends[end] >= truncation.samples) truncation.fix += " " + fixes[end];
    }
}

}  // namespace

std::vector<Truncation> truncations(const RunFigures& figures) {
    std::vector<Truncation> reasons;
    if (figures.run.stacks == result::StackMode::none) return reasons;
    for (size_t index = 0; index < figures.roots.size(); ++index) {
        const auto root = static_cast<StackRoot>(index);
        if (!is_truncated(root) || figures.roots[index] == 0) continue;
        reasons.push_back(describe(root, figures.run));
        if (is_imported(figures.run)) reword_for_import(root, reasons.back());
        reasons.back().samples = figures.roots[index];
        fit_to_ends(root, figures, reasons.back());
    }
    std::stable_sort(reasons.begin(), reasons.end(), [](const Truncation& one, const Truncation& other) {
        return one.samples > other.samples;
    });
    return reasons;
}

}  // namespace sepia::analyzer
