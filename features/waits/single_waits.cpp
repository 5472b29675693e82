// The ledger's part that follows each single wait to its end, and the stretches between waits.
#include "features/waits/wait_ledger.h"

namespace sepia::collector::waits {
namespace {

using result::Timing;

// Who was behind a shorter wait is not worth the look-up.
constexpr Nanoseconds kShortestWithHolder = kMillisecond;
// The timer backend's stop of a thread lasts until its sampler gets a CPU.
constexpr Nanoseconds kLongestSamplersStop = 50 * kMillisecond;

}  // namespace

Nanoseconds WaitLedger::Account::running_until(Nanoseconds time) const {
    return totals.running +
           (state == result::ThreadState::running && time > accounted ? time - accounted : 0);
}

void WaitLedger::begin_stretch(Account& account, Nanoseconds time, Timing timing) {
    account.stretch = {time, account.running_until(time), timing};
}

void WaitLedger::end_stretch(Account& account, Nanoseconds time, Timing timing) {
    const std::optional<OpenStretch> open = std::exchange(account.stretch, std::nullopt);
    if (!open || time < open->began + result::Stretch::kShortest || !account.row ||
        context_.timeline().is_paused())
        return;
    context_.rows().append(
        result::Stretch{context_.timeline().microseconds(open->began), (time - open->began) / kMicrosecond,
                        (account.running_until(time) - open->running_before) / kMicrosecond,
                        account.totals.thread, std::max(timing, open->timing)});
}

// A wait that polling found may be only the sampler's stop, which shows once it is over.
void WaitLedger::end_stretch_if_waited(Account& account, Nanoseconds time) {
    if (!account.stretch || !account.lengths.is_waiting()) return;
    const Nanoseconds began = account.lengths.wait->began;
    const std::optional<WaitSamples::Place>& place = account.samples.place;
    if (place ? place->cause.call >= 0 : time > began + kLongestSamplersStop)
        end_stretch(account, began, Timing::polled);
}

void WaitLedger::name_those_behind(Account& account, Nanoseconds time, const SwitchRecord* wakeup) {
    WaitLengths::Wait& wait = *account.lengths.wait;
    if (wakeup != nullptr && names_wakers_) wait.woken = time;
    if (time - wait.began < kShortestWithHolder) return;
    if (wakeup != nullptr && names_wakers_) lengths_.name_waker(wait, *wakeup);
    if (account.samples.place) lengths_.name_owner(wait, account.samples.task, account.samples.place->owner);
}

// Once nothing more can be learnt of the thread's latest wait. One that has not ended is cut at `time`.
void WaitLedger::conclude_wait(Account& account, Nanoseconds time) {
    std::optional<WaitLengths::Wait>& wait = account.lengths.wait;
    if (!wait) return;
    if (wait->ended == 0) {
        end_stretch_if_waited(account, time);
        wait->ended = std::max(time, wait->began);
        if (wait->row.timing == Timing::exact) wait->row.timing = Timing::cut;
        if (const auto& place = account.samples.place)
            lengths_.name_owner(*wait, account.samples.task, place->owner);
        samples_.keep_place(account.samples, time);
    }
    const bool has_own_stack = account.samples.ended && account.samples.ended->row;
    const auto place =
        samples_.conclude(account.samples, wait->ended - wait->began, wait->row.timing == Timing::killed);
    if (place && !context_.timeline().is_paused() && wait->ended > wait->began)
        lengths_.add(account.lengths, *place, has_own_stack);
    wait.reset();
}

void WaitLedger::block(Account& account, const SwitchRecord& record) {
    const bool is_found = record.kind == SwitchRecord::Kind::found_blocked;
    if (account.state != result::ThreadState::blocked) conclude_wait(account, record.time);
    enter(account, result::ThreadState::blocked, record.time);
    conclude_wait(account, account.entered);
    if (is_found) account.stretch.reset();  // When it ended is not known.
    if (!is_polled_) end_stretch(account, account.entered, Timing::exact);
    account.lengths.wait = {.began = account.entered,
                            .count = record.count,
                            .row = {.timing = is_found ? Timing::cut : timing()}};
    if (record.place != nullptr) samples_.see_at_switch(account.samples, *record.place);
}

void WaitLedger::run(Account& account, const SwitchRecord& record) {
    const Nanoseconds time = std::max(record.time, account.accounted);
    const bool is_blocked = account.state == result::ThreadState::blocked;
    const Nanoseconds woken = is_blocked ? time : account.entered;
    const bool is_at_lock = account.samples.place && account.samples.place->cause.lock != 0;
    const bool was_waiting = account.lengths.is_waiting();
    end_stretch_if_waited(account, woken);
    if (was_waiting && !is_blocked) samples_.keep_place(account.samples, time);
    enter(account, result::ThreadState::running, time);
    if (was_waiting) {
        WaitLengths::Wait& wait = *account.lengths.wait;
        wait.ended = time;
        if (is_at_lock && !names_wakers_ && !is_polled_ && time - wait.began >= kShortestWithHolder)
            lengths_.guess_waker(wait, account.samples.task, woken);
    }
    // A poll does not say when those waits were, so a stretch can begin only with a run that had none.
    const bool hides_waits = is_polled_ && record.count != 0;
    if (hides_waits) end_stretch(account, time, Timing::polled);
    if (!hides_waits && !account.stretch && (was_waiting || (is_polled_ && account.totals.waits != 0)))
        begin_stretch(account, time, timing());
    if (!names_wakers_ && account.row)
        lengths_.see_arrival(record.cpu, account.samples.task, account.totals.thread);
}

// At a pause, or where a row ends. A wait or a stretch that goes on is a new one from here.
void WaitLedger::interrupt(Account& account, Nanoseconds time) {
    time = std::max(time, account.accounted);
    conclude_wait(account, time);
    if (account.state == result::ThreadState::blocked)
        account.lengths.wait = {.began = time, .row = {.timing = Timing::cut}};
    if (account.totals.exited) account.stretch.reset();  // No wait follows it.
    if (!account.stretch) return;
    end_stretch(account, time, Timing::cut);
    begin_stretch(account, time, Timing::cut);
}

}  // namespace sepia::collector::waits
