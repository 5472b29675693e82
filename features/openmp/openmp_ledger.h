// Turns the tallies of OpenMP's shim into rows: single occasions as far as a budget goes, and sums of the
// rest.
#pragma once

#include <map>
#include <unordered_map>

#include "collector/shims/shim_ledger.h"
#include "features/openmp/jumped_calls.h"
#include "features/openmp/openmp_table.h"
#include "runtime/openmp/messages.h"

namespace sepia::collector::openmp {

class OpenMpLedger final : public ShimLedger {
public:
    explicit OpenMpLedger(LedgerContext& context);

    void see_task(const TaskRecord& record, Ending ending) override;
    void forget_ids() override;

private:
    // Its times are the clock's, and its addresses the process's.
    struct Tally {
        SepiaOpenMpTally sent{};
        result::OpenMpForm form = result::OpenMpForm::sum;
        result::ThreadId thread = 0;
        TaskId sender;
    };

    // A region that is running, of which nothing is written from `tally.sent.start` on.
    struct OpenRegion {
        Tally tally;
        Nanoseconds began = 0;
    };

    struct Process {
        Nanoseconds written_until = 0;  // Of its life.
        Nanoseconds paused_before = 0;  // The length of all pauses until then.
        bool uses_openmp = false;
        result::ThreadId thread = 0;
        std::unordered_map<RuntimeAddress, uint32_t> sites;
        std::vector<Tally> unplaced;  // The timer backend tells of mappings only with a sample.
        std::map<std::tuple<result::ThreadId, uint32_t, uint32_t, result::OpenMpKind>, result::OpenMpTime>
            sums;
        std::map<uint32_t, OpenRegion> open;  // By tid.
        std::unordered_map<result::ThreadId, uint64_t> kept_alone;
    };

    void see(const ShimRecord& record) override;
    void settle(Nanoseconds horizon, bool ends_part) override;

    void renew_ids();
    Process& process_of(uint32_t pid, Nanoseconds time);
    void see_tally(const ShimRecord& record, SepiaOpenMpTally sent);
    void add(Process& process, const Tally& tally, bool must_place);
    uint32_t site_at(TaskId task, Process& process, RuntimeAddress address, bool looks_again);
    void write_open_regions(Process& process, Nanoseconds until, bool is_last);
    void write_sums(Process& process);
    void write_life(Process& process, Nanoseconds until);
    Nanoseconds paused_until(Nanoseconds time) const;

    std::unordered_map<uint32_t, Process> processes_;
    JumpedCalls jumped_calls_;
    Nanoseconds next_writing_ = 0;
    Nanoseconds resumed_at_ = 0;
    Nanoseconds paused_for_ = 0;  // In the pauses that have ended.
    std::optional<Nanoseconds> paused_since_;
    bool has_old_ids_ = false;
    uint64_t lost_ = 0;
    bool told_of_other_tool_ = false;
};

}  // namespace sepia::collector::openmp
