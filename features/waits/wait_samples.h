// Puts a thread's time off the CPU on stacks, as samples that add up to exactly that time.
//
// A wait whose stack was taken at the switch goes on that stack, and the brief ones of a stack are added up.
//
// Otherwise, a wait that a snapshot met goes on that snapshot's stack. For the short ones that none met, see
// ShortWaits; where snapshots fall behind, SimilarWaits.
#pragma once

#include "collector/ledgers/ledger_context.h"
#include "features/waits/brief_waits.h"
#include "features/waits/short_waits.h"
#include "features/waits/similar_waits.h"
#include "features/waits/wait_labels.h"

namespace sepia::collector::waits {

class WaitSamples {
public:
    struct Place {
        KeptStack stack;
        Cause cause;
        uint32_t owner = 0;  // As in BlockedAt.
        Nanoseconds unwatched = 0;
        bool is_in_scope = true;
        bool is_from_switch = false;  // Or else from a snapshot.
        // In the current part:
        std::optional<result::Sample> row;
        result::LabelId open_waker = result::kNoLabel;  // On slices that were written before the wake-up.
    };

    // The rest of a wait that has ended. Its whole length, and whether the thread was woken only to exit,
    // show later.
    struct Ended {
        Nanoseconds from = 0;
        Nanoseconds to = 0;
        std::optional<result::Sample> row;  // Where its stack was seen, and without its waker.
        result::LabelId with_waker = result::kNoLabel;
        result::LabelId open_waker = result::kNoLabel;
        Nanoseconds unwatched = 0;
        Nanoseconds in_line = 0;  // Right after it, where its wake-up was seen and its stack was not.
        bool was_met = false;
        bool is_in_scope = true;
        bool is_written = false;  // It had no stack, and could not wait for one.
        bool is_polled = false;
    };

    struct OfThread {
        TaskId task;
        uint32_t cpu = 0;
        std::optional<Place> place;  // Of its present wait, until it runs again.
        std::optional<Ended> ended;
        ShortWaits short_waits;
        ShortWaits after_short_waits;          // The time in line that followed them.
        std::optional<result::Sample> unmet;   // Stands in for a short wait.
        std::map<unsigned, Pool> passed_over;  // By class of length: not met, while snapshots were behind.
        std::optional<SimilarWaits::StackKey> seen_at;
        Pool in_line;
        std::optional<result::Sample> last_on_cpu;
        BriefWaits brief;

        // By a snapshot, which shows that it did block.
        bool was_met() const { return place && !place->is_from_switch; }
    };

    WaitSamples(LedgerContext& context, WaitLabels& labels);

    void set_source(const WaitRecords& records);

    // How long a wait may have to go on before it is met.
    Nanoseconds patience() const;

    // `is_waiting` holds until the thread runs again.
    void see(OfThread& thread, WaitSnapshot& snapshot, bool is_blocked, bool is_waiting);
    void see_at_switch(OfThread& thread, const BlockedAt& blocked);
    void see_on_cpu(OfThread& thread, const result::Sample& sample);

    // A part of a wait that goes on, or whose end was not seen.
    void add_slice(OfThread& thread, Nanoseconds from, Nanoseconds to);

    // The rest of a wait of `length` in all. `wakeup` may be null.
    void end_wait(OfThread& thread, Nanoseconds from, Nanoseconds to, Nanoseconds length,
                  const SwitchRecord* wakeup);

    // For a wait that is over without having ended as above.
    void keep_place(OfThread& thread, Nanoseconds time);

    // After either of the two. Returns the wait's stack and labels, unless it is outside the regions.
    std::optional<result::Sample> conclude(OfThread& thread, Nanoseconds length, bool was_killed);

    void add_runnable(OfThread& thread, Nanoseconds from, Nanoseconds to);

    // Writes the pools that have waited long enough by `now`.
    void review(OfThread& thread, Nanoseconds now);

    // Writes all that is held back, and forgets the part's ids.
    void flush(OfThread& thread);
    void forget_ids() { similar_.clear(); }

private:
    const result::Sample& row_of(OfThread& thread, Place& place);
    result::Sample stand_in(OfThread& thread, std::string_view name);
    void end_at_place(OfThread& thread);
    void share_out_short_waits(OfThread& thread, Nanoseconds give_up_before);
    void place_passed_over(OfThread& thread, Nanoseconds give_up_before);
    void write_brief_waits(OfThread& thread);
    void write_on_place(OfThread& thread, const result::Sample& row, result::EventId event, Nanoseconds from,
                        Nanoseconds to, bool was_met);
    void write_in_line(OfThread& thread);
    void write(result::Sample row, result::EventId event, Nanoseconds from, Nanoseconds length);

    LedgerContext& context_;
    WaitLabels& labels_;
    result::EventId blocked_ = 0;
    result::EventId runnable_ = 0;
    Nanoseconds longest_short_wait_ = 0;
    Nanoseconds backlog_ = 0;
    bool names_wakers_ = false;
    bool is_polled_ = false;
    SimilarWaits similar_;
};

}  // namespace sepia::collector::waits
