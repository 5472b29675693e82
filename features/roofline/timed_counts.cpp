#include "features/roofline/timed_counts.h"

#include <algorithm>
#include <cmath>

#include "analyzer/query/cpu_time.h"
#include "analyzer/query/own_code.h"
#include "analyzer/query/own_line.h"
#include "analyzer/query/selection.h"
#include "common/result/feature_table.h"

namespace sepia::analyzer::roofline {
namespace {

constexpr Nanoseconds kOverlapWindow = 10 * kMillisecond;

// A function's CPU time in each window in which it ran at all tells how many threads ran it.
struct Overlap {
    uint64_t last_window = UINT64_MAX;
    uint64_t windows = 0;
    Nanoseconds time = 0;
    Nanoseconds period = 0;

    void add(const result::Sample& sample) {
        const uint64_t window = sample.microseconds * kMicrosecond / kOverlapWindow;
        windows += std::exchange(last_window, window) != window ? 1 : 0;
        time += sample.cpu_time;
        period = std::max(period, sample.cpu_time);
    }

    uint32_t threads() const {
        const double span =
            static_cast<double>(windows) * static_cast<double>(std::max(kOverlapWindow, period));
        return windows == 0 ? 1 : static_cast<uint32_t>(std::clamp(std::round(time / span), 1.0, 1e6));
    }
};

void add_work(const CountedWork& more, CountedWork& sum) {
    if (more.instructions > sum.instructions) sum.vector_bits = more.vector_bits;
    for (const auto member :
         {&CountedWork::instructions, &CountedWork::single_flops, &CountedWork::double_flops,
          &CountedWork::other_flops, &CountedWork::integer_operations, &CountedWork::bytes_loaded,
          &CountedWork::bytes_stored})
        sum.*member += more.*member;
}

class CountsReader {
public:
    CountsReader(const Parts& parts, const Query& query)
        : parts_(parts), query_(query), own_(parts.charging().own, false) {}

    void add(const result::Part& part) {
        if (part.run.rank && !selects_rank(query_, *part.run.rank)) return;
        const std::optional<Counts> counts = read_counts(part);
        if (!counts) return;
        all_.has_counts = true;
        if (all_.disagreement.empty()) all_.disagreement = disagreement_text(part.run, counts->run);
        if (all_.disagreement.empty() && !parts_.range().is_everything())
            all_.disagreement = "The counts are of the whole run, and --since or --until leaves out samples.";
        if (all_.roofs.empty()) all_.roofs = result::read_rows<result::Roof>(part);
        function_ids_.clear();
        loop_ids_.clear();
        for (const FunctionCounts& function : counts->functions) add_function(part, function);
        for (const LoopCounts& loop : counts->loops) add_loop(part, loop);
        add_samples(part, *counts);
    }

    TimedCounts finish() {
        for (size_t id = all_.loops.size(); id-- != 0;) {
            TimedLoop& loop = all_.loops[id];
            loop.time += loop.own.time;
            loop.is_selected |= loop.own.is_selected;
            if (loop.outer == kNone) continue;
            all_.loops[loop.outer].time += loop.time;
            all_.loops[loop.outer].is_selected |= loop.is_selected;
        }
        return std::move(all_);
    }

private:
    bool selects_all() const { return query_.filters.empty() && query_.time.is_everything(); }

    void add_function(const result::Part& part, const FunctionCounts& counted) {
        const FunctionKey key = function_key(part, counted.function);
        const auto [entry, is_new] = functions_.try_emplace(key, all_.functions.size());
        function_ids_.push_back(entry->second);
        if (is_new) {
            const result::Function& row = part.functions[counted.function];
            all_.functions.push_back({{.is_selected = selects_all()},
                                      key,
                                      row.name,
                                      part.modules[row.module].name,
                                      source_line_text(key.file, row.line)});
        }
        TimedFunction& function = all_.functions[entry->second];
        if (!counted.is_counted()) function.not_counted = counted.not_counted;
        function.calls += counted.calls;
        add_work(counted.work, function.work);
    }

    void name_loop(const result::Part& part, const result::Location& location, TimedLoop& loop) const {
        loop.name = all_.functions[loop.function].name;
        for (auto id = location.source; id != result::kNoSourceFrame;
             id = part.source_frames[id].inlined_at) {
            const result::SourceFrame& frame = part.source_frames[id];
            const result::Function& function = part.functions[frame.function];
            const std::string& path = part.files[frame.file].path;
            const bool is_own = !own_.is_system(part.modules[location.module], &function, path);
            if (is_own || id == location.source) {
                loop.name = function.name;
                loop.source_line = source_line_text(path, frame.line);
            }
            if (is_own) return;
        }
    }

    void add_loop(const result::Part& part, const LoopCounts& counted) {
        const uint32_t function = function_ids_[counted.function];
        const auto [entry, is_new] =
            loops_.try_emplace({function, counted.head, counted.depth}, all_.loops.size());
        loop_ids_.push_back(entry->second);
        if (is_new) {
            all_.loops.push_back({{.is_selected = selects_all()},
                                  function,
                                  counted.outer == kNone ? kNone : loop_ids_[counted.outer],
                                  counted.depth,
                                  counted.is_innermost,
                                  counted.head});
            name_loop(part, part.locations[counted.location], all_.loops.back());
        }
        TimedLoop& loop = all_.loops[entry->second];
        loop.entries += counted.entries;
        loop.iterations += counted.iterations;
        add_work(counted.total, loop.work);
        add_work(counted.own, loop.own.work);
    }

    void add_samples(const result::Part& part, const Counts& counts) {
        const std::vector<bool> is_timed = events_of_cpu_time(part);
        Selection selection(part, query_);
        std::vector<Overlap> overlaps(counts.functions.size());
        parts_.for_each_chunk(part, [&](std::span<const result::Sample> samples) {
            for (const result::Sample& sample : samples) {
                if (!is_timed[sample.event]) continue;
                all_.total_time += sample.cpu_time;
                const auto [function, loop] = counts.places[sample.leaf];
                if (function == kNone) continue;
                const auto add = [&, is_selected = selection.accepts(sample)](TimedWork& timed) {
                    timed.time += {sample.cpu_time, 1};
                    timed.is_selected |= is_selected;
                };
                add(all_.functions[function_ids_[function]]);
                if (loop != kNone) add(all_.loops[loop_ids_[loop]].own);
                overlaps[function].add(sample);
            }
        });
        for (size_t id = 0; id < overlaps.size(); ++id) {
            uint32_t& threads = all_.functions[function_ids_[id]].threads;
            threads = std::max(threads, overlaps[id].threads());
        }
    }

    const Parts& parts_;
    const Query& query_;
    const OwnCode own_;
    TimedCounts all_;
    std::map<FunctionKey, uint32_t> functions_;
    std::map<std::tuple<uint32_t, uint64_t, uint32_t>, uint32_t> loops_;
    std::vector<uint32_t> function_ids_, loop_ids_;  // By the current part's.
};

}  // namespace

TimedCounts read_timed_counts(const Parts& parts, const Query& query) {
    CountsReader reader(parts, query);
    parts.for_each([&reader](const result::Part& part) { reader.add(part); });
    return reader.finish();
}

bool has_any_counts(const Parts& parts) {
    bool found = false;
    parts.for_each([&found](const result::Part& part) { found |= has_counts(part); });
    return found;
}

}  // namespace sepia::analyzer::roofline
