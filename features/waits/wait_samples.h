// Puts a thread's time off the CPU on stacks, as samples that add up to exactly that time.
//
// A wait whose stack was taken at the switch goes on that stack, and the brief ones of a stack are added up.
//
// Otherwise, a wait that a snapshot met goes on that snapshot's stack. The short ones that none met are
// shared out among the short ones that were met: a wait of length d is met with a chance of d/T, where T is
// the time between two looks, so each stands for T - d of the others. Where snapshots fall behind, see
// SimilarWaits.
#pragma once

#include "collector/ledgers/ledger_context.h"
#include "features/waits/brief_waits.h"
#include "features/waits/similar_waits.h"
#include "features/waits/wait_labels.h"

namespace sepia::collector::waits {

class WaitSamples {
public:
    struct Place {
        KeptStack stack;
        const char* kind = "";
        RuntimeAddress lock = 0;
        Nanoseconds unwatched = 0;
        bool is_in_scope = true;
        bool is_from_switch = false;  // Or else from a snapshot.
        // In the current part:
        std::optional<result::Sample> row;
        result::LabelId open_waker = result::kNoLabel;  // On slices that were written before the wake-up.
    };

    // Time that waits for a stack.
    struct Pool {
        Nanoseconds since = 0;
        Nanoseconds time = 0;
    };

    struct OfThread {
        TaskId task;
        uint32_t cpu = 0;
        std::optional<Place> place;  // Of its present wait, until it runs again.
        Pool short_waits;
        std::vector<result::Sample> witnesses;  // Each with the time that it stands for as its period.
        std::map<unsigned, Pool> passed_over;   // By class of length: not met, while snapshots were behind.
        std::optional<SimilarWaits::StackKey> seen_at;
        Pool in_line;
        std::optional<result::Sample> last_on_cpu;
        BriefWaits brief;

        // By a snapshot, which shows that it did block.
        bool was_met() const { return place && !place->is_from_switch; }
    };

    explicit WaitSamples(LedgerContext& context);

    void set_source(const WaitRecords& records);

    // How long a wait may have to go on before it is met.
    Nanoseconds patience() const;

    void see(OfThread& thread, WaitSnapshot& snapshot, bool is_blocked);
    void see_at_switch(OfThread& thread, const BlockedAt& blocked);
    void see_on_cpu(OfThread& thread, const result::Sample& sample);

    // A part of a wait that goes on, or whose end was not seen.
    void add_slice(OfThread& thread, Nanoseconds from, Nanoseconds to);

    // The rest of a wait of `length` in all. `wakeup` may be null.
    void end_wait(OfThread& thread, Nanoseconds from, Nanoseconds to, Nanoseconds length,
                  const SwitchRecord* wakeup);

    void add_runnable(OfThread& thread, Nanoseconds from, Nanoseconds to);

    // Writes the pools that have waited long enough by `now`.
    void review(OfThread& thread, Nanoseconds now);

    // Writes all that is held back, and forgets the part's ids.
    void flush(OfThread& thread);
    void forget_ids() {
        similar_.clear();
        forget_labels();
    }

    // Whenever an address or a thread may come to have another name.
    void forget_labels() { labels_.forget(); }

private:
    const result::Sample& row_of(OfThread& thread, Place& place);
    result::Sample stand_in(OfThread& thread, std::string_view name);
    static void add_witness(OfThread& thread, result::Sample row, Nanoseconds weight);
    void share_out_short_waits(OfThread& thread);
    void place_passed_over(OfThread& thread, Nanoseconds give_up_before);
    void write_brief_waits(OfThread& thread);
    void write_on_place(OfThread& thread, const result::Sample& row, result::EventId event, Nanoseconds from,
                        Nanoseconds to);
    void write_in_line(OfThread& thread);
    void write(result::Sample row, result::EventId event, Nanoseconds from, Nanoseconds length);

    LedgerContext& context_;
    result::EventId blocked_ = 0;
    result::EventId runnable_ = 0;
    Nanoseconds longest_short_wait_ = 0;
    Nanoseconds backlog_ = 0;
    bool names_wakers_ = false;
    SimilarWaits similar_;
    WaitLabels labels_{context_};
};

}  // namespace sepia::collector::waits
