// Accounts for every moment of each thread's life as running, runnable or blocked.
#pragma once

#include <deque>

#include "features/waits/state_spans.h"
#include "features/waits/wait_samples.h"

namespace sepia::collector::waits {

// Belongs to the resolving thread, which shows it each batch's records in order of time.
class Ledger {
public:
    Ledger(const ResolverParts& parts, const std::vector<PlannedEvent>& events, result::StackMode stacks,
           Nanoseconds start);

    void begin_batch(WaitRecords& records);

    // Before the resolver applies it.
    void see(const TaskRecord& record);

    // After the resolver has made `row` of it.
    void see(const SampleRecord& record, result::Sample row);

    void end_batch(Nanoseconds horizon, bool ends_part);

private:
    struct Account {
        result::ThreadState state = result::ThreadState::running;
        Nanoseconds entered = 0;      // That state.
        Nanoseconds accounted = 0;    // Up to here.
        Nanoseconds woken_early = 0;  // When a wake-up last found it still on the CPU.
        std::optional<uint32_t> row;  // Of `totals`, once it has any time in this part.
        result::ThreadTime totals;
        StateSpans::OfThread spans;
        WaitSamples::OfThread samples;
    };

    void advance(Nanoseconds before);
    void apply(const SwitchRecord& record);
    void enter(Account& account, result::ThreadState state, Nanoseconds time,
               const SwitchRecord* wakeup = nullptr);
    std::optional<Nanoseconds> count_until(Account& account, Nanoseconds time);
    void settle(Account& account, Nanoseconds time);
    void close(Account& account, Nanoseconds time);
    void review(Nanoseconds horizon);

    ResolverParts parts_;
    WaitSamples samples_;
    StateSpans spans_;
    Nanoseconds start_;
    std::unordered_map<uint32_t, Account> accounts_;
    std::span<const SwitchRecord> switches_;  // What is left of the batch's.
    std::deque<WaitSnapshot> snapshots_;
    uint32_t next_row_ = 0;
    Nanoseconds next_review_ = 0;
};

}  // namespace sepia::collector::waits
