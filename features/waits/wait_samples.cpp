#include "features/waits/wait_samples.h"

#include "common/result/waits.h"

namespace sepia::collector::waits {
namespace {

using namespace result::waits;

constexpr Nanoseconds kLongestSlice = 100 * kMillisecond;
constexpr Nanoseconds kLongestWaitForWitness = kSecond;
// In rounds of snapshots. A longer wait that none met was missed for a reason, and not by chance.
constexpr unsigned kLongestShortWait = 3;
// A wait outlasts this many backlogs unmet once in 3,000 times.
constexpr unsigned kBacklogsOfPatience = 8;
constexpr Nanoseconds kMostPatience = 10 * kSecond;

}  // namespace

WaitSamples::WaitSamples(LedgerContext& context, WaitLabels& labels) : context_(context), labels_(labels) {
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
    is_polled_ = records.is_polled;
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
    Cause& cause = place.cause;
    cause.kind = labels_.kind_of(thread.task, cause.kind, cause.lock);
    row.labels = labels_.of_wait(thread.task, cause, row.labels);
    row.data_address = cause.lock;
    return place.row.emplace(row);
}

void WaitSamples::see(OfThread& thread, WaitSnapshot& snapshot, bool is_blocked, bool is_waiting) {
    // A wake-up that was worked out may have been put too early.
    const bool is_just_ended = is_waiting && thread.ended && !thread.ended->row && !thread.ended->is_written;
    const bool is_present_wait = (is_blocked || is_just_ended) && snapshot.is_whole;
    if (is_present_wait ? thread.place.has_value() : context_.timeline().is_paused()) return;
    if (snapshot.user.stack_pointer() == 0) return;  // It is exiting, and has no user side any more.
    snapshot.user.stack = std::as_bytes(std::span(snapshot.stack));
    snapshot.user.python = std::as_bytes(std::span(snapshot.python));
    Place place{.stack = snapshot.is_whole ? context_.unwind(thread.task, snapshot.user)
                                           : KeptStack{.frames = {snapshot.user.instruction_pointer()}},
                .cause = {snapshot.kind, snapshot.lock, snapshot.call, labels_.target_named(snapshot.target)},
                .owner = snapshot.owner,
                .unwatched = snapshot.unwatched};
    place.is_in_scope = context_.is_in_scope(thread.task, place.stack);
    if (is_present_wait) {
        thread.place = std::move(place);
        if (!is_blocked) end_at_place(thread);
    } else if (backlog_ == 0) {
        // Its wait is over already, and counts among those that were not met.
        thread.short_waits.add_witness(
            place.is_in_scope ? row_of(thread, place) : stand_in(thread, kShortWaits), place.unwatched,
            std::nullopt);
    }
}

void WaitSamples::see_at_switch(OfThread& thread, const BlockedAt& blocked) {
    Place& place = thread.place.emplace(
        Place{.stack = context_.unwind(thread.task, blocked.user),
              .cause = {blocked.kind, blocked.lock, blocked.call, labels_.target_numbered(blocked.target)},
              .owner = blocked.owner,
              .is_from_switch = true});
    place.is_in_scope = context_.is_in_scope(thread.task, place.stack);
}

void WaitSamples::write_brief_waits(OfThread& thread) {
    thread.brief.take(
        [this](const result::Sample& row, Nanoseconds from) { write(row, row.event, from, row.period); });
}

void WaitSamples::write_on_place(OfThread& thread, const result::Sample& row, result::EventId event,
                                 Nanoseconds from, Nanoseconds to, bool was_met) {
    if (was_met || to - from > BriefWaits::kLongest) return write(row, event, from, to - from);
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

void WaitSamples::end_at_place(OfThread& thread) {
    Place& place = *thread.place;
    Ended& ended = *thread.ended;
    ended.row = place.is_in_scope ? row_of(thread, place) : stand_in(thread, kShortWaits);
    ended.with_waker = ended.row->labels;
    ended.open_waker = place.open_waker;
    ended.unwatched = backlog_ == 0 ? place.unwatched : 0;
    ended.was_met = thread.was_met();
    ended.is_in_scope = place.is_in_scope;
}

void WaitSamples::end_wait(OfThread& thread, Nanoseconds from, Nanoseconds to, Nanoseconds length,
                           const SwitchRecord* wakeup) {
    Ended& ended = thread.ended.emplace(Ended{.from = from, .to = to, .is_polled = is_polled_});
    if (!thread.place) {
        ended.is_written = backlog_ != 0 || length > longest_short_wait_;
        if (backlog_ != 0) return thread.passed_over[SimilarWaits::class_of(length)].add(from, to);
        if (ended.is_written) add_slice(thread, from, to);
        return;
    }
    end_at_place(thread);
    const Place& place = *thread.place;
    const result::Sample& row = *ended.row;
    if (backlog_ != 0) {
        // Neither the lock, the waker nor the task need be the same in another wait.
        result::Sample model = row;
        model.labels = labels_.of_wait(thread.task, {.kind = place.cause.kind, .call = place.cause.call},
                                       result::kNoLabel);
        model.data_address = 0;
        similar_.add(model, length, thread.seen_at);
    }
    thread.seen_at = {row.callers, row.leaf};
    if (!place.is_in_scope || !names_wakers_) return;
    if (place.open_waker != result::kNoLabel)
        context_.timeline().change_label(place.open_waker,
                                         {kWakerKey, labels_.name_waker(wakeup), row.labels});
    ended.with_waker = labels_.of_waker(wakeup, row.labels);
}

void WaitSamples::keep_place(OfThread& thread, Nanoseconds time) {
    if (thread.ended || !thread.place) return;
    thread.ended.emplace(Ended{.from = time, .to = time});
    end_at_place(thread);
    thread.ended->unwatched = 0;
}

std::optional<result::Sample> WaitSamples::conclude(OfThread& thread, Nanoseconds length, bool was_killed) {
    Ended ended = std::exchange(thread.ended, std::nullopt).value_or(Ended{.is_written = true});
    // A wake-up that was worked out is too uncertain to tell waits apart by.
    std::optional<Nanoseconds> measured = names_wakers_ ? ended.to - ended.from : length;
    if (ended.is_polled) measured.reset();
    if (ended.in_line != 0) thread.after_short_waits.add_unmet(ended.to, ended.to + ended.in_line, measured);
    if (!ended.row) {
        if (!ended.is_written) thread.short_waits.add_unmet(ended.from, ended.to, measured);
        if (!context_.is_in_scope(thread.task, {})) return std::nullopt;
        if (length > longest_short_wait_) return stand_in(thread, kUnseenWaits);
        if (!thread.unmet) thread.unmet = stand_in(thread, kShortWaits);
        thread.unmet->cpu = thread.cpu;
        return thread.unmet;
    }
    result::Sample& row = *ended.row;
    if (was_killed && ended.is_in_scope) {
        if (ended.open_waker != result::kNoLabel)
            context_.timeline().change_label(ended.open_waker, {kWakerKey, kNotWoken, row.labels});
        ended.with_waker = context_.timeline().label(kWakerKey, kNotWoken, row.labels);
    }
    row.labels = ended.with_waker;
    const Nanoseconds exposed = measured.value_or(length);
    if (exposed < ended.unwatched) {
        for (ShortWaits* pools : {&thread.short_waits, &thread.after_short_waits})
            pools->add_witness(row, ended.unwatched - exposed, measured);
    }
    if (!ended.is_in_scope) return std::nullopt;
    if (ended.from < ended.to) write_on_place(thread, row, blocked_, ended.from, ended.to, ended.was_met);
    return row;
}

void WaitSamples::share_out_short_waits(OfThread& thread, Nanoseconds give_up_before) {
    const auto writer_of = [&](result::EventId event) {
        return [&, event](const result::Sample* witness, Nanoseconds from, Nanoseconds length) {
            if (witness == nullptr && event == runnable_) return thread.in_line.add(from, from + length);
            const result::Sample none = stand_in(thread, kShortWaits);
            if (witness == nullptr) {
                if (context_.is_in_scope(thread.task, {})) write(none, event, from, length);
            } else if (witness->leaf != none.leaf) {  // Else outside the regions.
                result::Sample row = *witness;
                row.labels = context_.timeline().label(kBasisKey, kEstimated, row.labels);
                write(row, event, from, length);
            }
        };
    };
    thread.short_waits.share_out(give_up_before, writer_of(blocked_));
    thread.after_short_waits.share_out(give_up_before, writer_of(runnable_));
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
    std::optional<Ended>& ended = thread.ended;
    const bool follows_unmet_wait = !thread.place && names_wakers_ && ended && !ended->row &&
                                    !ended->is_written && !ended->is_polled &&
                                    from == ended->to + ended->in_line;
    if (follows_unmet_wait) {
        ended->in_line += to - from;
        return;
    }
    if (!thread.place) return thread.in_line.add(from, to);
    if (thread.place->is_in_scope)
        write_on_place(thread, row_of(thread, *thread.place), runnable_, from, to, thread.was_met());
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
    share_out_short_waits(thread, now - std::min(now, kLongestWaitForWitness));
    if (thread.brief.is_due(now)) write_brief_waits(thread);
    place_passed_over(thread, now - std::min(now, patience()));
    if (thread.in_line.since + kLongestSlice < now) write_in_line(thread);
}

void WaitSamples::flush(OfThread& thread) {
    share_out_short_waits(thread, UINT64_MAX);
    thread.short_waits = thread.after_short_waits = {};
    thread.unmet.reset();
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
