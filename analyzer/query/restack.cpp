#include "analyzer/query/restack.h"

#include <utility>

#include "common/containers/flat_map.h"
#include "common/result/feature_table.h"
#include "common/result/latency.h"
#include "common/result/limits.h"
#include "common/result/offload.h"
#include "common/result/soundness.h"

namespace sepia::analyzer {

void restack_samples(result::Part& part, TableSizes before,
                     const std::function<ShownStack(result::StackNode)>& show) {
    constexpr size_t kRowsInChunk = 16384;
    FlatMap<result::StackNode> known;
    const auto add_leaf = [&](result::StackNode stored) {
        ShownStack shown = show(stored);
        shown.leaf.replaced = 0;
        part.locations.push_back(shown.leaf);
        part.stored_stacks.push_back(stored);
        return result::StackNode{shown.callers, static_cast<result::LocationId>(part.locations.size() - 1)};
    };
    const auto restack = [&](result::StackId& callers, result::LocationId& leaf) {
        if (callers >= before.stacks || leaf >= before.locations)
            throw result::damaged_part(part.path, "a sample refers to nothing");
        const result::StackNode shown = known.find_or_make(pair_key(callers, leaf), [&] {
            return add_leaf({callers, leaf});
        });
        callers = shown.caller;
        leaf = shown.location;
    };
    std::vector<result::Waits> waits = result::read_rows<result::Waits>(part);
    for (result::Waits& row : waits) {
        restack(row.callers, row.leaf);
        if (row.waker_leaf == 0) continue;
        restack(row.waker_callers, --row.waker_leaf);
        ++row.waker_leaf;
    }
    if (!waits.empty()) result::replace_rows<result::Waits>(waits, part);
    std::vector<result::Offload> offloads = result::read_rows<result::Offload>(part);
    for (result::Offload& row : offloads) restack(row.callers, row.leaf);
    if (!offloads.empty()) result::replace_rows<result::Offload>(offloads, part);
    result::Part restacked;
    std::vector<result::Sample> rows;
    result::for_each_sample_chunk(part, [&](std::span<const result::Sample> samples) {
        for (result::Sample sample : samples) {
            restack(sample.callers, sample.leaf);
            rows.push_back(sample);
        }
        if (rows.size() >= kRowsInChunk) result::add_samples(restacked, std::exchange(rows, {}));
    });
    result::add_samples(restacked, rows);
    part.sample_chunks = std::move(restacked.sample_chunks);
    part.function_totals.clear();
    try {
        if (part.file_size != 0) result::check_depths(part, result::most_rows_in(part.file_size));
    } catch (const Error& error) {
        throw result::damaged_part(part.path, error.what());
    }
}

}  // namespace sepia::analyzer
