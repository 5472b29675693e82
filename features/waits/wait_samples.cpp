#include "features/waits/wait_samples.h"

#include "common/result/waits.h"

namespace sepia::collector::waits {
namespace {

using namespace result::waits;

constexpr Nanoseconds kLongestSlice = 100 * kMillisecond;
constexpr Nanoseconds kLongestWaitForWitness = kSecond;
// In rounds of snapshots. A longer wait that none met was missed for a reason, and not by chance.
constexpr unsigned kLongestShortWait = 3;
// Chance alone seldom leaves the witnesses this far short of what they should stand for.
constexpr unsigned kMostTimesOwnWeight = 4;
// A wait outlasts this many backlogs unmet once in 3,000 times.
constexpr unsigned kBacklogsOfPatience = 8;
constexpr Nanoseconds kMostPatience = 10 * kSecond;

void add_to(WaitSamples::Pool& pool, Nanoseconds from, Nanoseconds to) {
    if (pool.time == 0) pool.since = from;
    pool.time += to - from;
}

}  // namespace

WaitSamples::WaitSamples(LedgerContext& context) : context_(context) {
    const std::vector<PlannedEvent>& events = context.events();
    for (result::EventId id = 0; id < events.size(); ++id) {
        if (events[id].state == result::ThreadState::blocked) blocked_ = id;
        if (events[id].state == result::ThreadState::runnable) runnable_ = id;
    }
}

void WaitSamples::set_source(const WaitRecords& records) {
    longest_short_wait_ = kLongestShortWait * records.interval;
    backlog_ = records.backlog;
    names_wakers_ = records.names_wakers;
}

Nanoseconds WaitSamples::patience() const {
    return std::min(kBacklogsOfPatience * backlog_, kMostPatience);
}

void WaitSamples::write(result::Sample row, result::EventId event, Nanoseconds from, Nanoseconds length) {
    row.event = event;
    row.cpu_time = 0;
    for (const Nanoseconds end = from + length; from < end; from += row.period) {
        row.microseconds = context_.timeline().microseconds(from);
        row.period = std::min(end - from, kLongestSlice);
        context_.add_sample(row);
    }
}

result::Sample WaitSamples::stand_in(OfThread& thread, std::string_view name) {
    result::Sample row = context_.sample_at(thread.task, name);
    row.cpu = thread.cpu;
    if (name != kInLine)
        row.labels =
            context_.timeline().label(kBasisKey, kUnseen, context_.timeline().label(kKindKey, kUnknown));
    return row;
}

const result::Sample& WaitSamples::row_of(OfThread& thread, Place& place) {
    if (place.row) return *place.row;
    result::Sample row = context_.sample_at(thread.task, place.stack);
    row.cpu = thread.cpu;
    place.kind = labels_.kind_of(thread.task, place.kind, place.lock);
    row.labels = labels_.of_wait(thread.task, place.kind, place.lock, row.labels);
    row.data_address = place.lock;
    return place.row.emplace(row);
}

void WaitSamples::add_witness(OfThread& thread, result::Sample row, Nanoseconds weight) {
    const auto same =
        std::find_if(thread.witnesses.begin(), thread.witnesses.end(), [&row](const auto& other) {
            return other.callers == row.callers && other.leaf == row.leaf && other.labels == row.labels &&
                   other.data_address == row.data_address;
        });
    row.period = 0;
    (same != thread.witnesses.end() ? *same : thread.witnesses.emplace_back(row)).period += weight;
}

void WaitSamples::see(OfThread& thread, WaitSnapshot& snapshot, bool is_blocked) {
    const bool is_present_wait = is_blocked && snapshot.is_whole;
    if (is_present_wait ? thread.place.has_value() : context_.timeline().is_paused()) return;
    if (snapshot.user.stack_pointer() == 0) return;  // It is exiting, and has no user side any more.
    snapshot.user.stack = std::as_bytes(std::span(snapshot.stack));
    snapshot.user.python = std::as_bytes(std::span(snapshot.python));
    Place place{.stack = snapshot.is_whole ? context_.unwind(thread.task, snapshot.user)
                                           : KeptStack{.frames = {snapshot.user.instruction_pointer()}},
                .kind = snapshot.kind,
                .lock = snapshot.lock,
                .unwatched = snapshot.unwatched};
    place.is_in_scope = context_.is_in_scope(thread.task, place.stack);
    if (is_present_wait) {
        thread.place = std::move(place);
    } else if (backlog_ == 0) {
        // Its wait is over already, and counts among those that were not met.
        add_witness(thread, place.is_in_scope ? row_of(thread, place) : stand_in(thread, kShortWaits),
                    place.unwatched);
    }
}

void WaitSamples::see_at_switch(OfThread& thread, const BlockedAt& blocked) {
    Place& place = thread.place.emplace(Place{.stack = context_.unwind(thread.task, blocked.user),
                                              .kind = blocked.kind,
                                              .lock = blocked.lock,
                                              .is_from_switch = true});
    place.is_in_scope = context_.is_in_scope(thread.task, place.stack);
}

void WaitSamples::write_brief_waits(OfThread& thread) {
    thread.brief.take(
        [this](const result::Sample& row, Nanoseconds from) { write(row, row.event, from, row.period); });
}

void WaitSamples::write_on_place(OfThread& thread, const result::Sample& row, result::EventId event,
                                 Nanoseconds from, Nanoseconds to) {
    if (thread.was_met() || to - from > BriefWaits::kLongest) return write(row, event, from, to - from);
    if (thread.brief.is_due(to)) write_brief_waits(thread);
    thread.brief.add(row, event, from, to);
}

void WaitSamples::add_slice(OfThread& thread, Nanoseconds from, Nanoseconds to) {
    if (!thread.place) {
        if (context_.is_in_scope(thread.task, {}))
            write(stand_in(thread, kUnseenWaits), blocked_, from, to - from);
        return;
    }
    Place& place = *thread.place;
    if (!place.is_in_scope) return;
    result::Sample row = row_of(thread, place);
    if (names_wakers_) {
        if (place.open_waker == result::kNoLabel)
            place.open_waker = context_.timeline().add_label({kWakerKey, kNotWoken, row.labels});
        row.labels = place.open_waker;
    }
    write(row, blocked_, from, to - from);
}

void WaitSamples::end_wait(OfThread& thread, Nanoseconds from, Nanoseconds to, Nanoseconds length,
                           const SwitchRecord* wakeup) {
    if (!thread.place) {
        if (backlog_ != 0) return add_to(thread.passed_over[SimilarWaits::class_of(length)], from, to);
        if (length <= longest_short_wait_) return add_to(thread.short_waits, from, to);
        return add_slice(thread, from, to);
    }
    Place& place = *thread.place;
    result::Sample row = place.is_in_scope ? row_of(thread, place) : stand_in(thread, kShortWaits);
    if (backlog_ != 0) {
        // Neither the lock, the waker nor the task need be the same in another wait.
        result::Sample model = row;
        model.labels = context_.timeline().label(kKindKey, place.kind);
        model.data_address = 0;
        similar_.add(model, length, thread.seen_at);
    }
    thread.seen_at = {row.callers, row.leaf};
    if (place.is_in_scope && names_wakers_) {
        if (place.open_waker != result::kNoLabel)
            context_.timeline().change_label(place.open_waker,
                                             {kWakerKey, labels_.name_waker(wakeup), row.labels});
        row.labels = labels_.of_waker(wakeup, row.labels);
    }
    if (place.is_in_scope) write_on_place(thread, row, blocked_, from, to);
    if (backlog_ == 0 && length < place.unwatched) add_witness(thread, row, place.unwatched - length);
}

void WaitSamples::share_out_short_waits(OfThread& thread) {
    const Pool pool = std::exchange(thread.short_waits, {});
    const std::vector<result::Sample> witnesses = std::exchange(thread.witnesses, {});
    if (pool.time == 0) return;
    Nanoseconds weights = 0;
    for (const result::Sample& witness : witnesses) weights += witness.period;
    Nanoseconds left = std::min(pool.time, kMostTimesOwnWeight * weights);
    const Nanoseconds unseen = pool.time - left;
    const result::Sample none = stand_in(thread, kShortWaits);
    Nanoseconds from = pool.since;
    for (result::Sample witness : witnesses) {
        const Nanoseconds share =
            witness.period == weights
                ? left
                : static_cast<Nanoseconds>(static_cast<double>(left) * witness.period / weights);
        weights -= witness.period;
        left -= share;
        witness.labels = context_.timeline().label(kBasisKey, kEstimated, witness.labels);
        if (witness.leaf != none.leaf) write(witness, blocked_, from, share);  // Else outside the regions.
        from += share;
    }
    if (context_.is_in_scope(thread.task, {})) write(none, blocked_, from, unseen);
}

void WaitSamples::place_passed_over(OfThread& thread, Nanoseconds give_up_before) {
    std::erase_if(thread.passed_over, [&](const auto& entry) {
        const auto& [length_class, pool] = entry;
        const result::Sample none = stand_in(thread, kShortWaits);
        const result::Sample* model = similar_.find(none.thread, length_class, thread.seen_at);
        if (model == nullptr) {
            if (pool.since >= give_up_before) return false;
            const bool is_short = length_class <= SimilarWaits::class_of(longest_short_wait_);
            if (context_.is_in_scope(thread.task, {}))
                write(is_short ? none : stand_in(thread, kUnseenWaits), blocked_, pool.since, pool.time);
        } else if (model->leaf != none.leaf) {  // Else outside the regions.
            result::Sample row = *model;
            row.thread = none.thread;
            row.cpu = none.cpu;
            row.labels = context_.timeline().label(kBasisKey, kEstimated, row.labels);
            write(row, blocked_, pool.since, pool.time);
        }
        return true;
    });
}

void WaitSamples::add_runnable(OfThread& thread, Nanoseconds from, Nanoseconds to) {
    if (!thread.place) return add_to(thread.in_line, from, to);
    if (thread.place->is_in_scope) write_on_place(thread, row_of(thread, *thread.place), runnable_, from, to);
}

void WaitSamples::write_in_line(OfThread& thread) {
    const Pool pool = std::exchange(thread.in_line, {});
    if (pool.time == 0) return;
    if (thread.last_on_cpu) return write(*thread.last_on_cpu, runnable_, pool.since, pool.time);
    if (context_.is_in_scope(thread.task, {}))
        write(stand_in(thread, kInLine), runnable_, pool.since, pool.time);
}

// A thread is preempted where it runs, so its CPU samples say where it stood in line.
void WaitSamples::see_on_cpu(OfThread& thread, const result::Sample& sample) {
    thread.last_on_cpu = sample;
    write_in_line(thread);
}

void WaitSamples::review(OfThread& thread, Nanoseconds now) {
    const Pool& pool = thread.short_waits;
    if (pool.time == 0 || !thread.witnesses.empty() || pool.since + kLongestWaitForWitness < now)
        share_out_short_waits(thread);
    if (thread.brief.is_due(now)) write_brief_waits(thread);
    place_passed_over(thread, now - std::min(now, patience()));
    if (thread.in_line.since + kLongestSlice < now) write_in_line(thread);
}

void WaitSamples::flush(OfThread& thread) {
    share_out_short_waits(thread);
    write_brief_waits(thread);
    place_passed_over(thread, UINT64_MAX);
    write_in_line(thread);
    thread.seen_at.reset();
    thread.last_on_cpu.reset();
    if (!thread.place) return;
    thread.place->row.reset();
    thread.place->open_waker = result::kNoLabel;
}

}  // namespace sepia::collector::waits
