// The second walk: what ran during the longest waits, the stalls and the slowest tasks.
#include <array>

#include "analyzer/query/event_choice.h"
#include "analyzer/query/idle.h"
#include "analyzer/query/sample_walk.h"
#include "features/latency/busy_loop.h"
#include "features/latency/handovers.h"
#include "features/latency/longest.h"

namespace sepia::analyzer::latency {
namespace {

constexpr uint64_t kFewestTasksToCompare = 5;
constexpr size_t kMostExcesses = 3;       // In each state.
constexpr double kSmallestExcess = 0.05;  // Of the difference in length.

// By ThreadState.
using TimeByState = std::array<TimeByNode, 3>;

// The slowest hundredth of one name's tasks, and the middle half.
struct Comparison {
    Nanoseconds slow_from = 0;
    Nanoseconds usual_from = 0;
    Nanoseconds usual_to = 0;
    uint32_t slow = 0;  // Indexes the tallies, and the usual ones' follows.
    std::array<uint64_t, 2> counts{};
    std::array<Nanoseconds, 2> totals{};
};

class Explanation {
public:
    // The tallies are those of the waits, and then two for each name of tasks.
    Explanation(const Parts& parts, const Query& query, Findings& findings)
        : parts_(parts),
          query_(query),
          findings_(findings),
          waker_nodes_(findings.longest.size(), kNone),
          tallies_(findings.longest.size()),
          stall_samples_(findings.stalls.size()) {
        for (auto& [key, kind] : findings.tasks) {
            Lengths& lengths = kind.lengths;
            if (lengths.count() < kFewestTasksToCompare) continue;
            comparisons_[key] = {lengths.at_rank(lengths.count() + 1 - (lengths.count() + 99) / 100),
                                 lengths.percentile(25), lengths.percentile(75),
                                 static_cast<uint32_t>(tallies_.size())};
            tallies_.resize(tallies_.size() + 2);
        }
    }

    bool has_work() const { return !tallies_.empty() || !stall_samples_.empty(); }

    // A waker's stack goes through the query as a sample that has the number of its wait.
    std::vector<result::Sample> begin(const result::Part& part) {
        part_ = &part;
        windows_ = stall_windows_ = {};
        idle_.emplace(part);
        std::vector<result::Sample> wakers;
        const auto blocked =
            std::ranges::find(part.events, result::ThreadState::blocked, &result::Event::state);
        std::optional<Handovers> handovers;
        uint32_t tally = 0;
        for (LongWait& wait : findings_.longest) {
            const result::Waits& row = wait.row;
            if (wait.at.part == part_number_ && (row.owner != 0 || row.waker != 0) && is_of(part, row)) {
                if (row.owner != 0 && !handovers) handovers.emplace(part);
                follow_holder(wait, handovers, tally);
                if (row.waker_leaf != 0 && blocked != part.events.end()) {
                    wakers.push_back({.thread = row.thread,
                                      .event = static_cast<result::EventId>(blocked - part.events.begin()),
                                      .callers = row.waker_callers,
                                      .leaf = row.waker_leaf - 1,
                                      .data_source = tally + 1});
                }
            }
            ++tally;
        }
        for (uint32_t stall = 0; stall < findings_.stalls.size(); ++stall) {
            const Occasion& at = findings_.stalls[stall].at;
            if (at.part == part_number_) stall_windows_.add(at.thread, {at.time.from, at.time.to, stall});
        }
        for_each_task(parts_, part, query_, [this](const auto& key, const result::Span& span, Window time) {
            follow_task(key, span, time);
        });
        return wakers;
    }

    void end() { ++part_number_; }

    void add(const WalkedSample& sample) {
        const result::Sample& row = sample.row;
        const result::Event& event = part_->events[row.event];
        if (is_wait(event) && row.data_source != 0) {
            if (row.data_source <= waker_nodes_.size()) waker_nodes_[row.data_source - 1] = sample.node;
            return;
        }
        if (!is_wait(event) && !event.measures_cpu_time) return;
        const uint64_t end =
            row.microseconds + (is_wait(event) ? std::max<uint64_t>(row.period / kMicrosecond, 1) : 1);
        const auto count = [&](uint32_t tally, uint64_t shared) {
            tallies_[tally][static_cast<size_t>(event.state)][sample.node] +=
                static_cast<double>(is_wait(event) ? shared * kMicrosecond : sample.weight);
        };
        windows_.for_each(row.thread, row.microseconds, end, count);
        if (idle_->holds(row)) {
            if (idle_->awaits_events(row)) awaiting_events_[{part_number_, row.thread}] = sample.node;
            return;
        }
        windows_.for_each(result::kEveryThread, row.microseconds, end, count);
        if (is_wait(event)) return;
        stall_windows_.for_each(row.thread, row.microseconds, end, [&](uint32_t stall, uint64_t) {
            stall_samples_[stall].push_back({row.microseconds, sample.weight, sample.node});
        });
    }

    void finish(const Profile& profile, uint64_t most_stalls) {
        const NamedStacks stacks(parts_, profile);
        size_t tally = 0;
        for (LongWait& wait : findings_.longest) {
            TimeByNode meanwhile;
            for (const TimeByNode& times : tallies_[tally]) {
                for (const auto& [node, time] : times) meanwhile[node] += time;
            }
            wait.waker_stack = stacks.name(waker_nodes_[tally++]);
            wait.holder_stack = stacks.name(stacks.take_heaviest(meanwhile).first);
            if (wait.holder_stack.names.empty() && wait.holder_basis == HolderBasis::wakeup)
                wait.holder_stack = wait.waker_stack;
        }
        name_stalls(profile, stacks, most_stalls);
        for (const auto& [key, comparison] : comparisons_)
            compare(stacks, comparison, findings_.tasks.at(key));
    }

private:
    // A part that is still being written may have been read anew.
    static bool is_of(const result::Part& part, const result::Waits& row) {
        return result::Schema<result::Waits>::is_sound(row, part);
    }

    struct SampledStall : Stall {
        std::span<const TimedNode> samples;
    };

    static SampledStall part_of(Stall stall, std::span<const TimedNode> run) {
        Window& time = stall.at.time;
        time = {std::max(time.from + run.front().weight / kMicrosecond, run.front().microseconds) -
                    run.front().weight / kMicrosecond,
                run.back().microseconds};
        Nanoseconds running = 0;
        for (const TimedNode& sample : run) running += sample.weight;
        stall.row = {.microseconds = time.to - time.from,
                     .running_microseconds = std::min(time.to - time.from, running / kMicrosecond)};
        stall.is_from_samples = true;
        return {std::move(stall), run};
    }

    void name_stalls(const Profile& profile, const NamedStacks& stacks, uint64_t most) {
        const BusyLoops loops(profile);
        std::vector<SampledStall> stalls;
        for (size_t index = 0; index < stall_samples_.size(); ++index) {
            const Stall& stall = findings_.stalls[index];
            std::vector<TimedNode>& samples = stall_samples_[index];
            std::ranges::stable_sort(samples, {}, &TimedNode::microseconds);
            const auto waiting = awaiting_events_.find({stall.at.part, stall.at.thread});
            const auto runs = stall.may_hide_turns && waiting != awaiting_events_.end()
                                  ? loops.stalls_in(samples, waiting->second)
                                  : std::nullopt;
            if (!runs) stalls.push_back({stall, samples});
            for (size_t run = 0; runs && run < runs->size(); ++run)
                stalls.push_back(part_of(stall, (*runs)[run]));
        }
        std::erase_if(stalls, [this](const Stall& stall) {
            return stall.at.time.to <= query_.time.from || stall.at.time.from >= query_.time.to;
        });
        keep_longest(stalls, most);
        findings_.stalls.clear();
        for (const SampledStall& sampled : stalls) {
            TimeByNode running;
            double all = 0;
            for (const TimedNode& sample : sampled.samples) {
                running[sample.node] += static_cast<double>(sample.weight);
                all += static_cast<double>(sample.weight);
            }
            const auto [node, time] = stacks.take_heaviest(running);
            Stall& stall = findings_.stalls.emplace_back(static_cast<const Stall&>(sampled));
            stall.stack = stacks.name(node);
            if (node != kNone) stall.stack_percent = 100 * time / all;
        }
    }

    void follow_holder(LongWait& wait, std::optional<Handovers>& handovers, uint32_t tally) {
        const result::Waits& row = wait.row;
        const uint64_t length = row.length / kMicrosecond;
        const auto [holder, held] =
            row.owner != 0 ? handovers->chief_holder(row) : std::pair(row.waker - 1, Window{0, length});
        wait.holder = name_of_thread(*part_, holder);
        wait.holder_basis = row.owner != 0         ? HolderBasis::lock
                            : row.is_waker_guessed ? HolderBasis::timing
                                                   : HolderBasis::wakeup;
        if (const auto time =
                place_in_time(parts_, *part_, {}, row.start_microseconds + held.from, held.to - held.from))
            windows_.add(holder, {time->from, time->to, tally});
    }

    void follow_task(const std::pair<result::SpanKind, std::string>& key, const result::Span& span,
                     Window time) {
        const auto found = comparisons_.find(key);
        if (found == comparisons_.end()) return;
        Comparison& comparison = found->second;
        const Nanoseconds length = span.microseconds * kMicrosecond;
        const uint32_t side = length >= comparison.slow_from && length > comparison.usual_to ? 0 : 1;
        if (side == 1 && (length < comparison.usual_from || length > comparison.usual_to)) return;
        ++comparison.counts[side];
        comparison.totals[side] += length;
        windows_.add(span.thread, {time.from, time.to, comparison.slow + side});
    }

    void compare(const NamedStacks& stacks, const Comparison& comparison, TaskKind& kind) const {
        kind.slowest = comparison.counts[0];
        if (comparison.counts[0] == 0 || comparison.counts[1] == 0) return;
        const std::array<double, 2> factors{1.0 / comparison.counts[0], -1.0 / comparison.counts[1]};
        const double gap = comparison.totals[0] * factors[0] + comparison.totals[1] * factors[1];
        for (size_t state = 0; state < std::tuple_size_v<TimeByState>; ++state) {
            TimeByNode more;
            for (uint32_t side = 0; side < 2; ++side) {
                for (const auto& [node, time] : tallies_[comparison.slow + side][state])
                    more[node] += time * factors[side];
            }
            // What they did less of must not hide what they did in its place.
            std::erase_if(more, [](const auto& entry) { return entry.second <= 0; });
            for (size_t round = 0; round < kMostExcesses; ++round) {
                const auto [node, time] = stacks.take_heaviest(more);
                if (node == kNone || time < kSmallestExcess * gap) break;
                kind.excesses.push_back({stacks.name(node), static_cast<result::ThreadState>(state),
                                         static_cast<Nanoseconds>(time)});
            }
        }
        std::ranges::stable_sort(kind.excesses, std::greater{}, &Excess::time);
    }

    const Parts& parts_;
    const Query& query_;
    Findings& findings_;
    std::vector<NodeId> waker_nodes_;  // By wait.
    std::vector<TimeByState> tallies_;
    std::vector<std::vector<TimedNode>> stall_samples_;
    std::map<std::pair<size_t, result::ThreadId>, NodeId> awaiting_events_;  // By part and thread.
    std::map<std::pair<result::SpanKind, std::string>, Comparison> comparisons_;

    // Of the current part.
    size_t part_number_ = 0;
    const result::Part* part_ = nullptr;
    std::optional<IdleWaits> idle_;
    Windows windows_;  // Of the tallies.
    Windows stall_windows_;
};

}  // namespace

void explain(const Parts& parts, const Query& query, uint64_t most, Findings& findings) {
    Explanation explanation(parts, query, findings);
    if (!explanation.has_work()) return;
    explanation.finish(
        walk_samples(
            parts, {.every_event = true, .keys = {Key::function}, .inlined = query.inlined},
            {.sample = [&explanation](const WalkedSample& sample) { explanation.add(sample); },
             .end_part = [&explanation](const result::Part&) { explanation.end(); },
             .more_samples = [&explanation](const result::Part& part) { return explanation.begin(part); }}),
        most);
}

}  // namespace sepia::analyzer::latency
