// Sums up allocations and frees into few samples, and keeps each peak exact. See common/result/heap.h.
#pragma once

#include <array>
#include <deque>
#include <vector>

#include "collector/ledgers/ledger_context.h"
#include "common/result/heap.h"

namespace sepia::collector::heap {

using SiteId = uint32_t;     // A stack of a thread, with its labels and its kind of memory.
using AccountId = uint32_t;  // A process, which has peaks of its own.

// As the fields of a result::Sample.
struct HeapAmount {
    uint64_t bytes = 0;
    uint64_t blocks = 0;
    uint32_t variance = 0;
    uint32_t samples = 0;
};

class HeapSlices {
public:
    explicit HeapSlices(LedgerContext& context);

    AccountId open_account();
    SiteId site_of(const result::Sample& place, result::Memory memory, AccountId account);

    void add(Nanoseconds time, SiteId site, result::HeapRole role, const HeapAmount& amount);

    // Writes the slice in hand if it ends before this time.
    void advance_to(Nanoseconds time) {
        if (!changes_.empty() && time >= slice_end_) write();
    }

private:
    static constexpr size_t kRoles = static_cast<size_t>(result::HeapRole::left) + 1;

    struct Site {
        result::ThreadId thread = 0;
        result::StackId callers = 0;
        result::LocationId leaf = 0;
        result::LabelId labels = 0;
        AccountId account = 0;
        result::Memory memory = result::Memory::heap;
    };
    struct Change {
        Nanoseconds time = 0;
        SiteId site = 0;
        result::HeapRole role = result::HeapRole::none;
        HeapAmount amount;
    };
    struct Level {
        uint64_t bytes = 0;
        uint64_t highest = 0;
        uint32_t cut = 0;  // 1 more than its index in `cuts_`, where it has risen in this slice.
    };
    using Levels = std::array<Level, result::kMemories>;

    void move(Level& level, result::HeapRole role, uint64_t bytes);
    void write();
    void write_stretch(std::span<const Change> changes);

    LedgerContext& context_;
    std::array<std::array<result::EventId, kRoles>, result::kMemories> events_{};
    FlatMap<uint32_t> stacks_, owners_, site_ids_;
    std::vector<Site> sites_;

    Levels total_;  // Its `highest` is that of the slice, so that any range of time has its own peak.
    std::deque<Levels> accounts_;
    std::vector<Change> changes_;
    std::vector<std::pair<size_t, Level*>> cuts_;  // How many changes lie before a level's peak.
    Nanoseconds slice_end_ = 0;
};

}  // namespace sepia::collector::heap
