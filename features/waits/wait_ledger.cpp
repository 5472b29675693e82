#include "features/waits/wait_ledger.h"

namespace sepia::collector::waits {
namespace {

using Kind = SwitchRecord::Kind;
using result::ThreadState;

constexpr Nanoseconds kBetweenReviews = 100 * kMillisecond;
constexpr Nanoseconds kReviewTimePerThread = 200 * kMicrosecond;
constexpr Nanoseconds kMostBetweenReviews = 10 * kSecond;
// A wake-up may be worked out only once the thread runs, and a snapshot comes some time into its wait.
constexpr Nanoseconds kHeldBack = 300 * kMillisecond;
// A thread can be woken while it is still on its way off the CPU.
constexpr Nanoseconds kTimeToLeaveCpu = 100 * kMicrosecond;

}  // namespace

WaitLedger::WaitLedger(LedgerContext& context)
    : context_(context), spans_(context.timeline()), start_(context.timeline().part_start()) {
    spans_.start_part(start_);
}

void WaitLedger::begin_batch(RecordBatch& batch) {
    WaitRecords& records = batch.waits;
    samples_.set_source(records);
    labels_.learn_targets(records);
    is_polled_ = records.is_polled;
    names_wakers_ = records.names_wakers;
    switches_ = records.switches;
    transfers_ = records.transfers;
    if (records.lost_transfers != 0) context_.rows().append(result::LostTransfers{records.lost_transfers});
    std::move(records.snapshots.begin(), records.snapshots.end(), std::back_inserter(snapshots_));
}

// Adds the time up to `time` to the totals and the spans, and returns its start; nothing where there is none.
std::optional<Nanoseconds> WaitLedger::count_until(Account& account, Nanoseconds time) {
    if (time <= account.accounted) return std::nullopt;
    const Nanoseconds from = std::exchange(account.accounted, time);
    if (context_.timeline().is_paused()) return std::nullopt;
    result::ThreadTime& totals = account.totals;
    if (!account.row) {
        account.row = next_row_++;
        totals.thread = context_.row_of(account.samples.task);
        totals.start = from - start_;
        context_.rows().put(*account.row, totals);  // Ids leave no gaps.
    }
    totals.end = time - start_;
    (account.state == ThreadState::running    ? totals.running
     : account.state == ThreadState::runnable ? totals.runnable
                                              : totals.blocked) += time - from;
    spans_.add(account.spans, totals.thread, {account.state, from, time});
    return from;
}

// For a state that goes on.
void WaitLedger::settle(Account& account, Nanoseconds time) {
    const auto from = count_until(account, time);
    if (from && account.state == ThreadState::blocked) samples_.add_slice(account.samples, *from, time);
    if (from && account.state == ThreadState::runnable) samples_.add_runnable(account.samples, *from, time);
}

void WaitLedger::enter(Account& account, ThreadState state, Nanoseconds time, const SwitchRecord* wakeup) {
    time = std::max(time, account.accounted);
    if (account.state != ThreadState::blocked) {
        settle(account, time);
    } else if (const auto from = count_until(account, time); from || account.samples.place) {
        samples_.end_wait(account.samples, from.value_or(time), time, time - account.entered, wakeup);
        if (account.lengths.is_waiting()) name_those_behind(account, time, wakeup);
    }
    if (state != ThreadState::runnable) account.samples.place.reset();
    account.state = state;
    account.entered = time;
}

// Ends the account's row. Its state goes on, for the next part or the next program.
void WaitLedger::close(Account& account, Nanoseconds time) {
    if (account.state == ThreadState::blocked && !account.samples.place) enter(account, account.state, time);
    settle(account, time);
    interrupt(account, time);
    if (account.stretch) account.stretch->running_before = 0;  // As the totals start afresh.
    lengths_.flush(account.lengths);
    samples_.flush(account.samples);
    if (account.row) {
        spans_.flush(account.spans, account.totals.thread);
        context_.rows().put(*account.row, account.totals);
    }
    account.row.reset();
    account.totals = {};
}

void WaitLedger::apply(const SwitchRecord& record) {
    auto found = accounts_.find(record.tid);
    if (found == accounts_.end()) {
        if (record.kind > Kind::found_blocked) return;
        const Nanoseconds time = std::max(record.time, start_);
        found = accounts_
                    .try_emplace(
                        record.tid,
                        Account{.entered = time, .accounted = time, .samples = {{record.pid, record.tid}}})
                    .first;
    }
    Account& account = found->second;
    const uint32_t count = context_.timeline().is_paused() ? 0 : record.count;
    if (record.kind == Kind::preempted || record.kind == Kind::blocks || record.kind == Kind::gone)
        lengths_.see_departure(account.samples.cpu, record.tid, record.time);
    switch (record.kind) {
        case Kind::preempted:
            account.totals.preemptions += count;
            [[fallthrough]];
        case Kind::born:
            return enter(account, ThreadState::runnable, record.time);
        case Kind::blocks:
            account.totals.waits += count;
            [[fallthrough]];
        case Kind::found_blocked:
            return block(account, record);
        case Kind::killed:
            if (account.lengths.wait) account.lengths.wait->kill(record.time);
            return;
        case Kind::turns_loop:
            end_stretch(account, record.time, result::Timing::exact);
            return begin_stretch(account, record.time, result::Timing::exact);
        case Kind::woken:
            if (account.state == ThreadState::blocked)
                return enter(account, ThreadState::runnable, record.time, &record);
            account.woken_early = record.time;
            return;
        case Kind::runs:
            // It was found runnable rather than running, or woken before it had left the CPU.
            if (account.state == ThreadState::running ||
                (account.woken_early + kTimeToLeaveCpu > account.entered && !account.samples.was_met())) {
                account.state = ThreadState::runnable;
            }
            account.woken_early = 0;
            run(account, record);
            account.samples.cpu = record.cpu;
            return;
        case Kind::found_running:
            enter(account, ThreadState::running, record.time);
            account.stretch.reset();  // It may have waited meanwhile.
            return conclude_wait(account, record.time);
        case Kind::gone:
            account.totals.exited = true;
            close(account, record.time);
            accounts_.erase(found);
            return;
    }
}

// Calls have no stacks, so nothing says whether they are within a region.
void WaitLedger::add_transfers(Nanoseconds before) {
    for (; !transfers_.empty() && transfers_.front().time < before; transfers_ = transfers_.subspan(1)) {
        const auto found = accounts_.find(transfers_.front().tid);
        if (found == accounts_.end() || context_.timeline().is_paused()) continue;
        const Account& account = found->second;
        if (context_.is_in_scope(account.samples.task, {}))
            transfer_sums_.add(transfers_.front(),
                               account.row ? account.totals.thread : context_.row_of(account.samples.task));
    }
}

void WaitLedger::catch_up(Nanoseconds before) {
    while (true) {
        const Nanoseconds snapshot_time = snapshots_.empty() ? UINT64_MAX : snapshots_.front().time;
        for (;
             !switches_.empty() && switches_.front().time < before && switches_.front().time <= snapshot_time;
             switches_ = switches_.subspan(1)) {
            add_transfers(switches_.front().time);
            apply(switches_.front());
        }
        if (snapshot_time >= before) break;
        if (const auto found = accounts_.find(snapshots_.front().tid); found != accounts_.end())
            samples_.see(found->second.samples, snapshots_.front(),
                         found->second.state == ThreadState::blocked, found->second.lengths.is_waiting());
        snapshots_.pop_front();
    }
    add_transfers(before);
}

void WaitLedger::see_task(const TaskRecord& record, Ending) {
    labels_.forget();  // An address or a thread may come to have another name.
    if (std::holds_alternative<PauseRecord>(record.change)) {
        for (auto& [tid, account] : accounts_) {
            settle(account, record.time);
            interrupt(account, record.time);
        }
    } else if (std::holds_alternative<ExecRecord>(record.change)) {
        if (const auto found = accounts_.find(record.tid); found != accounts_.end()) {
            found->second.totals.exited = true;
            close(found->second, record.time);
            found->second.samples.place.reset();
        }
    }
}

void WaitLedger::see_sample(const SampleRecord& record, const result::Sample& row) {
    catch_up(record.time);
    if (const auto found = accounts_.find(record.tid); found != accounts_.end())
        samples_.see_on_cpu(found->second.samples, row);
}

void WaitLedger::review(Nanoseconds horizon) {
    next_review_ =
        horizon + std::clamp(accounts_.size() * kReviewTimePerThread, kBetweenReviews, kMostBetweenReviews);
    transfer_sums_.review(horizon);
    for (auto& [tid, account] : accounts_) {
        const bool awaits_snapshot = account.state == ThreadState::blocked && !account.samples.place;
        settle(account, horizon - std::min(horizon, kHeldBack + (awaits_snapshot ? samples_.patience() : 0)));
        const std::optional<WaitLengths::Wait>& wait = account.lengths.wait;
        if (wait && wait->ended != 0 && wait->ended + WaitLengths::kTimeToTakeSignal < horizon)
            conclude_wait(account, horizon);
        lengths_.review(account.lengths, horizon);
        samples_.review(account.samples, horizon);
        if (account.row) context_.rows().put(*account.row, account.totals);
    }
}

void WaitLedger::end_batch(Nanoseconds horizon, bool ends_part) {
    catch_up(horizon + 1);
    add_transfers(UINT64_MAX);
    for (const SwitchRecord& record : std::exchange(switches_, {})) apply(record);
    if (!ends_part) {
        if (horizon >= next_review_) review(horizon);
        return;
    }
    for (auto& [tid, account] : accounts_) close(account, horizon);
    transfer_sums_.end_part();
    next_row_ = 0;
    spans_.start_part(start_ = horizon);
}

void WaitLedger::forget_ids() {
    labels_.forget();
    samples_.forget_ids();
    lengths_.forget_ids();
}

}  // namespace sepia::collector::waits
