#include "common/result/soundness.h"

#include <fmt/format.h>

#include "common/result/limits.h"

namespace sepia::result {
namespace {

// `sound(row, id)` must hold for each row from `first` on.
template <class Row, class Predicate>
void require_all(const char* table, const std::vector<Row>& rows, size_t first, Predicate sound) {
    for (size_t id = first; id < rows.size(); ++id) {
        if (!sound(rows[id], id)) throw Error(fmt::format("row {} of {} refers to nothing", id, table));
    }
}

// By row, the length of its chain. Rows below `first` end one.
template <class Row>
std::vector<uint16_t> depths_of(const char* what, const std::vector<Row>& rows, size_t first,
                                uint32_t Row::*outer) {
    std::vector<uint16_t> depths(rows.size());
    for (size_t id = first; id < rows.size(); ++id) {
        depths[id] = depths[rows[id].*outer] + 1;
        if (depths[id] > kDeepestChain)
            throw Error(fmt::format("it nests {} more than {} deep", what, kDeepestChain));
    }
    return depths;
}

}  // namespace

void check_references(const Part& part) {
    if (part.files.empty() || part.labels.empty()) throw Error("a table lacks its first row");
    require_all("labels", part.labels, 1, [&](const Label& row, size_t id) { return row.outer < id; });
    require_all("spans", part.spans, 0, [&](const Span& row, size_t) {
        return row.label < part.labels.size() &&
               (row.thread == kEveryThread || row.thread < part.threads.size());
    });
    require_all("counts", part.counts, 0,
                [&](const Count& row, size_t) { return row.event < part.events.size(); });
    require_all("threads", part.threads, 0,
                [&](const Thread& row, size_t) { return row.process < part.processes.size(); });
    require_all("thread times", part.thread_times, 0,
                [&](const ThreadTime& row, size_t) { return row.thread < part.threads.size(); });
    require_all("functions", part.functions, 0, [&](const Function& row, size_t) {
        return row.module < part.modules.size() && row.file < part.files.size();
    });
    require_all("function totals", part.function_totals, 0, [&](const FunctionTotal& row, size_t) {
        return row.event < part.events.size() && row.function < part.functions.size();
    });
    require_all("source frames", part.source_frames, 1, [&](const SourceFrame& row, size_t id) {
        return row.function < part.functions.size() && row.file < part.files.size() && row.inlined_at < id;
    });
    require_all("locations", part.locations, 0, [&](const Location& row, size_t id) {
        return row.module < part.modules.size() && row.function < part.functions.size() &&
               row.source < part.source_frames.size() && row.replaced <= id;
    });
    require_all("stacks", part.stacks, kStackRoots, [&](const StackNode& row, size_t id) {
        return is_stack_id(row.caller, id) && row.location < part.locations.size();
    });
}

void check_depths(const Part& part, uint64_t most_rows) {
    depths_of("calls", part.stacks, kStackRoots, &StackNode::caller);
    depths_of("labels", part.labels, 1, &Label::outer);
    const std::vector<uint16_t> inlined =
        depths_of("inlined calls", part.source_frames, 1, &SourceFrame::inlined_at);
    uint64_t frames = 0;
    for (const Location& location : part.locations) {
        frames += inlined[location.source];
        uint32_t hidden = 0;
        for (uint32_t next = location.replaced; next != 0; next = part.locations[next - 1].replaced) {
            if (++hidden > kMostReplacedFrames)
                throw Error(fmt::format("a frame replaces more than {} others", kMostReplacedFrames));
        }
    }
    if (frames > most_rows) throw Error(fmt::format("it claims more than {} inlined frames", most_rows));
}

}  // namespace sepia::result
