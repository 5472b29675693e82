// The tables of branch records: what the CPU noted of the last branches before each sample.
#pragma once

#include <cstdint>

#include "common/result/declaration.h"
#include "common/result/part.h"

namespace sepia::result {

// No CPU keeps more than 64. Records that perf makes up from a trace are cut to their latest.
inline constexpr uint32_t kMostBranchesInSample = 1024;
// A CPU's counter of cycles stops here.
inline constexpr uint16_t kSaturatedCycles = UINT16_MAX;

enum class BranchOutcome : uint8_t { unknown, predicted, mispredicted };

// All that records have in common. An end is 1 more than a location's id, or 0 where it is hidden.
struct BranchStep {
    uint32_t from = 0;
    uint32_t to = 0;
    BranchOutcome outcome = BranchOutcome::unknown;
    uint8_t follows_gap = 0;  // Other branches may have been taken since the record before it.
};

struct BranchEntry {
    uint32_t step = 0;
    uint16_t cycles = 0;  // Since the record before it; 0 where the CPU does not say.
};

// A sample again, as far as filters ask of it. The next `entries` of that table are its own, oldest first.
struct BranchSample {
    uint64_t microseconds = 0;
    ThreadId thread = 0;
    uint32_t cpu = 0;
    StackId callers = 0;
    LocationId leaf = 0;
    LabelId labels = kNoLabel;
    LabelId event = kNoLabel;  // Its value is the event's name. An import gives events their ids later.
    uint32_t entries = 0;
};

template <>
struct Schema<BranchStep> {
    static constexpr const char* kChunkKind = "branch_steps";

    static void fields(auto&& visit) {
        visit("from", &BranchStep::from, Coding::fresh);
        visit("to", &BranchStep::to, Coding::fresh);
        visit("outcome", &BranchStep::outcome, Coding::plain);
        visit("follows_gap", &BranchStep::follows_gap, Coding::plain);
    }

    static bool is_sound(const BranchStep& row, const Part& part) {
        return row.from <= part.locations.size() && row.to <= part.locations.size();
    }
};

template <>
struct Schema<BranchEntry> {
    static constexpr const char* kChunkKind = "branch_entries";

    static void fields(auto&& visit) {
        visit("step", &BranchEntry::step, Coding::plain);
        visit("cycles", &BranchEntry::cycles, Coding::plain);
    }
};

template <>
struct Schema<BranchSample> {
    static constexpr const char* kChunkKind = "branch_samples";

    static void fields(auto&& visit) {
        visit("time_us", &BranchSample::microseconds, Coding::delta);
        visit("thread", &BranchSample::thread, Coding::plain);
        visit("cpu", &BranchSample::cpu, Coding::plain);
        visit("callers", &BranchSample::callers, Coding::fresh);
        visit("leaf", &BranchSample::leaf, Coding::plain);
        visit("labels", &BranchSample::labels, Coding::plain);
        visit("event", &BranchSample::event, Coding::plain);
        visit("entries", &BranchSample::entries, Coding::plain);
    }

    static bool is_sound(const BranchSample& row, const Part& part) {
        return row.thread < part.threads.size() && is_stack_id(row.callers, part.stacks.size()) &&
               row.leaf < part.locations.size() && row.labels < part.labels.size() &&
               row.event < part.labels.size() && row.entries <= kMostBranchesInSample;
    }
};

}  // namespace sepia::result
