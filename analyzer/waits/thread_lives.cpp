#include "analyzer/waits/thread_lives.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analyzer/query/event_choice.h"
#include "analyzer/query/idle.h"
#include "analyzer/query/sample_walk.h"
#include "analyzer/query/selected_spans.h"
#include "analyzer/query/spin.h"
#include "common/result/waits.h"

namespace sepia::analyzer {
namespace {

// Slices of one wait are timed to the microsecond.
constexpr Nanoseconds kLargestSeam = 10 * kMicrosecond;

Nanoseconds* time_in(result::ThreadTime& time, result::SpanKind kind) {
    using enum result::SpanKind;
    return kind == running    ? &time.running
           : kind == runnable ? &time.runnable
           : kind == blocked  ? &time.blocked
                              : nullptr;
}

class LifeFold {
public:
    LifeFold(const Parts& parts, const Query& query) : parts_(parts), query_(query) {}

    void begin(const result::Part& part) {
        if (std::none_of(part.events.begin(), part.events.end(), is_wait)) {
            throw Error(
                fmt::format("{} has no waits, since 'collect {}' sees only running code. Run: collect "
                            "threading -- COMMAND",
                            parts_.name(), part.run.analysis));
        }
        part_ = &part;
        knows_spin_ |= knows_spin(part);
        spin_code_.emplace(part);
        has_single_waits_ |= has_single_waits(part);
        lives_.assign(part.threads.size(), kNone);
    }

    void add(const WalkedSample& sample) {
        ThreadLife& life = life_of(sample.row.thread);
        const result::Event& event = part_->events[sample.row.event];
        if (event.state == result::ThreadState::running && spin_code_ &&
            spin_code_->use_of(sample.row) == TimeUse::spin)
            life.spin += sample.row.cpu_time;
        if (event.state != result::ThreadState::blocked) return;
        const Nanoseconds start = sample.row.microseconds * kMicrosecond;
        if (start + sample.row.period <= life.last_wait_end) return;
        if (sample.node != life.last_wait || start > life.last_wait_end + kLargestSeam)
            life.last_wait_start = start;
        life.last_wait = sample.node;
        life.last_wait_end = start + sample.row.period;
    }

    void end(const result::Part& part) {
        std::vector<bool> is_selected;
        is_selected.reserve(lives_.size());
        for (const uint32_t life : lives_) is_selected.push_back(life != kNone || query_.filters.empty());
        const std::vector<result::Span> spans = selected_spans(parts_, part, query_, is_selected);
        const Nanoseconds offset = parts_.since_origin(part.run.start_realtime);
        counter_.add(part, spans, offset / kMicrosecond);

        // The totals are exact and the spans are in microseconds, so the spans only say what to leave out.
        std::vector<result::ThreadTime> outside(part.threads.size());
        const auto count = [&outside](const std::vector<result::Span>& counted, int64_t sign) {
            for (const result::Span& span : counted) {
                if (span.thread == result::kEveryThread) continue;
                if (Nanoseconds* time = time_in(outside[span.thread], span.kind))
                    *time += sign * span.microseconds * kMicrosecond;
            }
        };
        count(part.spans, 1);
        count(spans, -1);
        for (const result::ThreadTime& row : part.thread_times) {
            if (is_selected[row.thread]) add_row(row, outside[row.thread], offset);
        }
    }

    void finish(ThreadLives& into) {
        std::erase_if(threads_, [](const ThreadLife& life) { return life.lifetime() < kMicrosecond; });
        for (ThreadLife& life : threads_) life.spin = std::min(life.spin, life.time.running);
        into.knows_spin = knows_spin_;
        into.threads = std::move(threads_);
        into.puts_idle_last = has_single_waits_;
        into.usage = counter_.finish();
    }

private:
    // An exec or a new interval makes another row of the same thread.
    ThreadLife& life_of(result::ThreadId id) {
        if (lives_[id] != kNone) return threads_[lives_[id]];
        const result::Thread& thread = part_->threads[id];
        const result::Process& process = part_->processes[thread.process];
        const auto [entry, is_new] =
            by_id_.try_emplace({part_->run.host, process.pid, thread.tid}, threads_.size());
        if (is_new) threads_.push_back({.time = {.start = UINT64_MAX}});
        return threads_[lives_[id] = entry->second];
    }

    void add_row(const result::ThreadTime& row, result::ThreadTime& outside, Nanoseconds offset) {
        ThreadLife& life = life_of(row.thread);
        for (const auto state :
             {&result::ThreadTime::running, &result::ThreadTime::runnable, &result::ThreadTime::blocked}) {
            const Nanoseconds left_out = std::min(row.*state, outside.*state);
            outside.*state -= left_out;
            life.time.*state += row.*state - left_out;
        }
        life.time.waits += row.waits;
        life.time.preemptions += row.preemptions;
        life.time.start = std::min(life.time.start, offset + row.start);
        if (offset + row.end < life.time.end) return;
        const result::Thread& thread = part_->threads[row.thread];
        const result::Process& process = part_->processes[thread.process];
        life.names = {.host = part_->run.host,
                      .pid = process.pid,
                      .process = process.name,
                      .tid = thread.tid,
                      .thread = thread.name,
                      .rank = part_->run.rank};
        life.time.end = offset + row.end;
        life.time.exited = row.exited;
        life.ended_well = row.exited && part_->run.exit_status.value_or(0) == 0;
    }

    const Parts& parts_;
    const Query& query_;
    std::vector<ThreadLife> threads_;
    std::map<std::tuple<std::string, uint32_t, uint32_t>, uint32_t> by_id_;
    CpuCounter counter_;
    bool has_single_waits_ = false;
    bool knows_spin_ = false;
    std::optional<SpinCode> spin_code_;
    const result::Part* part_ = nullptr;
    std::vector<uint32_t> lives_;  // By the part's thread.
};

}  // namespace

std::vector<Amount> ThreadLives::self(result::ThreadState state) const {
    std::vector<Amount> sums(profile.nodes.size());
    for (const Series& series : profile.series) {
        for (NodeId node = 0; series.event.state == state && node < sums.size(); ++node)
            sums[node] += series.self[node];
    }
    return sums;
}

ThreadLives read_thread_lives(const Parts& parts, const Query& selection) {
    const Query query{.every_event = true,
                      .keys = {Key::process, Key::thread, Key::label, Key::function},
                      .labels = {result::waits::kKindKey, result::waits::kLockKey, result::waits::kWakerKey,
                                 result::waits::kIdleKey},
                      .filters = selection.filters,
                      .time = selection.time,
                      .inlined = selection.inlined};
    LifeFold fold(parts, query);
    ThreadLives lives{walk_samples(parts, query,
                                   {[&fold](const result::Part& part) { fold.begin(part); },
                                    [&fold](const WalkedSample& sample) { fold.add(sample); },
                                    [&fold](const result::Part& part) { fold.end(part); }})};
    fold.finish(lives);
    for (const Node& node : lives.profile.nodes)
        lives.roots.push_back(node.parent == kNone ? lives.roots.size() : lives.roots[node.parent]);
    return lives;
}

}  // namespace sepia::analyzer
