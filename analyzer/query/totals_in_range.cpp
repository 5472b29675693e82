#include "analyzer/query/totals_in_range.h"

#include <future>

#include "common/result/function_sums.h"
#include "common/result/sample_chunks.h"

namespace sepia::analyzer {
namespace {

// The samples on one side of a range's edges, and the chunks that may hold any.
struct RangeSide {
    bool is_inside = true;
    std::vector<const result::Chunk*> chunks;
    uint64_t rows = 0;

    void add(const result::Chunk& chunk) {
        chunks.push_back(&chunk);
        rows += chunk.rows;
    }
};

RangeSide smaller_side(const result::Part& part, TimeRange range) {
    RangeSide inside{true};
    RangeSide outside{false};
    for (const result::Chunk& chunk : part.sample_chunks) {
        const auto [earliest, latest] = times_of(part, chunk);
        if (latest >= range.from && earliest < range.to) inside.add(chunk);
        if (earliest < range.from || latest >= range.to) outside.add(chunk);
    }
    return inside.rows <= outside.rows ? inside : outside;
}

}  // namespace

std::vector<result::FunctionTotal> totals_in_range(const result::Part& part,
                                                   const std::vector<bool>& is_counted,
                                                   std::vector<result::FunctionTotal> whole,
                                                   TimeRange range) {
    auto found = std::async(std::launch::async | std::launch::deferred, smaller_side, std::cref(part), range);
    result::FunctionSums sums(part);
    const RangeSide side = found.get();
    const auto add_up = [&](result::FunctionSums own, std::span<const result::Chunk* const> chunks) {
        for (const result::Chunk* chunk : chunks) {
            visit_samples(part, *chunk, [&](std::span<const result::Sample> samples) {
                for (const result::Sample& sample : samples) own.prefetch(sample.callers, sample.leaf);
                for (const result::Sample& sample : samples) {
                    const bool is_inside =
                        sample.microseconds >= range.from && sample.microseconds < range.to;
                    if (is_inside == side.is_inside && is_counted[sample.event])
                        own.add(sample.callers, sample.leaf, 1, weight_of(sample, part.events[sample.event]));
                }
            });
        }
        return own.finish();
    };
    // A second thread needs sums of its own, which only many chunks repay.
    constexpr size_t kChunksWorthAThread = 16;
    const std::span chunks(side.chunks);
    const size_t shared = chunks.size() < kChunksWorthAThread ? 0 : chunks.size() / 2;
    std::future<std::vector<result::FunctionTotal>> other;
    if (shared != 0)
        other = std::async(std::launch::async | std::launch::deferred, add_up, sums, chunks.first(shared));

    if (side.is_inside) whole.assign(whole.size(), {});
    const auto apply = [&](const std::vector<result::FunctionTotal>& found_totals) {
        for (const result::FunctionTotal& some : found_totals) {
            whole[some.function].function = some.function;
            for (const auto figure :
                 {&result::FunctionTotal::self_samples, &result::FunctionTotal::self_weight,
                  &result::FunctionTotal::total_weight})
                whole[some.function].*figure += side.is_inside ? some.*figure : 0 - some.*figure;
        }
    };
    apply(add_up(std::move(sums), chunks.subspan(shared)));
    if (other.valid()) apply(other.get());
    return whole;
}

}  // namespace sepia::analyzer
