// Matches each free with its block, and weighs each sampled block by the inverse of its chance.
#pragma once

#include <unordered_map>

#include "features/heap/mapped_ranges.h"
#include "features/heap/resident.h"
#include "features/heap/stack_mirrors.h"

namespace sepia::collector::heap {

class HeapLedger final : public Ledger {
public:
    explicit HeapLedger(LedgerContext& context);

    void begin_batch(RecordBatch& batch) override { records_ = batch.shim_records; }
    void catch_up(Nanoseconds time) override;
    void see_task(const TaskRecord& record, Ending ending) override;
    void end_batch(Nanoseconds horizon, bool ends_part) override;

private:
    struct Block {
        SiteId site = 0;
        Nanoseconds born = 0;
        HeapAmount amount;
    };

    // A forked child starts with nothing: what it inherits stays its parent's.
    struct Process {
        AccountId account = 0;
        SepiaHeapRange shim{};
        std::unordered_map<RuntimeAddress, Block> blocks;
        MappedRanges mapped;
        StackMirrors mirrors;
        // By thread, while it is in realloc or mremap.
        std::unordered_map<uint32_t, std::pair<RuntimeAddress, Block>> resized;
        std::unordered_map<uint32_t, MappedRange> moved;
    };

    void see(const ShimRecord& record);
    void see_address(const ShimRecord& record, RuntimeAddress address, Process& process);
    void see_range(const ShimRecord& record, SepiaHeapRange range, Process& process);
    void see_call(const ShimRecord& record, SepiaHeapRange block, const unwind::UserState& state,
                  Process& process);
    void see_resident(const ShimRecord& record, features::Resident size);

    // Nothing in a pause, or outside --region.
    std::optional<SiteId> site_of(const ShimRecord& record, const unwind::UserState& state,
                                  const Process& process, result::Memory memory);
    HeapAmount weigh(uint64_t bytes);
    void hold(Nanoseconds time, RuntimeAddress address, const Block& block, Process& process);
    void release(Nanoseconds time, const Block& block);
    std::vector<MappedRange> unmap(Nanoseconds time, SepiaHeapRange range, Process& process);
    void map(const MappedRange& range, Process& process);
    void end_process(Nanoseconds time, uint32_t pid, result::HeapRole role);

    LedgerContext& context_;
    HeapSlices slices_;
    double distance_ = 1;
    double part_of_a_block_ = 0;  // Left over from rounding.
    std::span<const ShimRecord> records_;
    std::unordered_map<uint32_t, Process> processes_;
    features::Resident resident_;
};

}  // namespace sepia::collector::heap
