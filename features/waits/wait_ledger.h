// Accounts for every moment of each thread's life as running, runnable or blocked.
#pragma once

#include <deque>

#include "features/waits/state_spans.h"
#include "features/waits/transfer_sums.h"
#include "features/waits/wait_lengths.h"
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
    void forget_ids() override;

private:
    // Since the thread's last wait.
    struct OpenStretch {
        Nanoseconds began = 0;
        Nanoseconds running_before = 0;
        result::Timing timing = result::Timing::exact;
    };

    struct Account {
        result::ThreadState state = result::ThreadState::running;
        Nanoseconds entered = 0;      // That state.
        Nanoseconds accounted = 0;    // Up to here.
        Nanoseconds woken_early = 0;  // When a wake-up last found it still on the CPU.
        std::optional<uint32_t> row;  // Of `totals`, once it has any time in this part.
        result::ThreadTime totals;
        StateSpans::OfThread spans;
        WaitSamples::OfThread samples;
        WaitLengths::OfThread lengths;
        std::optional<OpenStretch> stretch;

        Nanoseconds running_until(Nanoseconds time) const;
    };

    void apply(const SwitchRecord& record);
    void add_transfers(Nanoseconds before);
    void enter(Account& account, result::ThreadState state, Nanoseconds time,
               const SwitchRecord* wakeup = nullptr);
    std::optional<Nanoseconds> count_until(Account& account, Nanoseconds time);
    void settle(Account& account, Nanoseconds time);
    void close(Account& account, Nanoseconds time);
    void review(Nanoseconds horizon);

    // In single_waits.cpp:
    result::Timing timing() const { return is_polled_ ? result::Timing::polled : result::Timing::exact; }
    void block(Account& account, const SwitchRecord& record);
    void run(Account& account, const SwitchRecord& record);
    void name_those_behind(Account& account, Nanoseconds time, const SwitchRecord* wakeup);
    void conclude_wait(Account& account, Nanoseconds time);
    void begin_stretch(Account& account, Nanoseconds time, result::Timing timing);
    void end_stretch(Account& account, Nanoseconds time, result::Timing timing);
    void end_stretch_if_waited(Account& account, Nanoseconds time);
    void interrupt(Account& account, Nanoseconds time);

    LedgerContext& context_;
    WaitLabels labels_{context_};
    WaitSamples samples_{context_, labels_};
    WaitLengths lengths_{context_};
    TransferSums transfer_sums_{context_, labels_};
    StateSpans spans_;
    Nanoseconds start_;
    std::unordered_map<uint32_t, Account> accounts_;
    std::span<const SwitchRecord> switches_;     // What is left of the batch's.
    std::span<const TransferRecord> transfers_;  // Likewise.
    std::deque<WaitSnapshot> snapshots_;
    bool is_polled_ = false;
    bool names_wakers_ = false;
    uint32_t next_row_ = 0;
    Nanoseconds next_review_ = 0;
};

}  // namespace sepia::collector::waits
