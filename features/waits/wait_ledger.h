// Accounts for every moment of each thread's life as running, runnable or blocked.
#pragma once

#include <deque>

#include "features/waits/state_spans.h"
#include "features/waits/wait_samples.h"

namespace sepia::collector::waits {

class WaitLedger final : public Ledger {
public:
    explicit WaitLedger(LedgerContext& context);

    void begin_batch(RecordBatch& batch) override;
    void catch_up(Nanoseconds before) override;
    void see_task(const TaskRecord& record, Ending ending) override;
    void see_sample(const SampleRecord& record, const result::Sample& row) override;
    void end_batch(Nanoseconds horizon, bool ends_part) override;
    void forget_ids() override { samples_.forget_ids(); }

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

    void apply(const SwitchRecord& record);
    void enter(Account& account, result::ThreadState state, Nanoseconds time,
               const SwitchRecord* wakeup = nullptr);
    std::optional<Nanoseconds> count_until(Account& account, Nanoseconds time);
    void settle(Account& account, Nanoseconds time);
    void close(Account& account, Nanoseconds time);
    void review(Nanoseconds horizon);

    LedgerContext& context_;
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
