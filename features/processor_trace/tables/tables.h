// What a decoded processor trace stores, beside its samples of instructions and calls.
#pragma once

#include "common/result/feature_table.h"

namespace sepia::features {

// A call whose start is in the trace.
struct TracedCall {
    result::ThreadId thread = 0;
    result::LocationId entry = 0;  // Of the function that was called.
    Nanoseconds start = 0;         // From the run's start.
    Nanoseconds length = 0;
    uint64_t instructions = 0;  // With those of its callees.
    bool is_cut = false;        // A gap or the trace's end came before its return.
};

enum class GapCause : uint8_t {
    overflow,      // The CPU made packets faster than it could write them.
    full_buffer,   // The kernel stopped tracing until the buffer was read.
    missing_code,  // It ran code whose bytes are not at hand.
    kernel_code,
    mismatch,  // The packets do not fit the code, or are damaged.
};
inline constexpr size_t kGapCauses = 5;

// A stretch of one thread of which nothing is known.
struct TraceGap {
    result::ThreadId thread = 0;
    Nanoseconds start = 0;
    Nanoseconds length = 0;
    GapCause cause = GapCause::overflow;
};

// One row for each trace.
struct TraceFacts {
    uint64_t bytes = 0;
    uint64_t gaps = 0;
    uint64_t calls_left_out = 0;  // Of the table of calls, as the shortest. They are counted all the same.
    bool is_timed = false;
    bool was_cut = false;
};

}  // namespace sepia::features

template <>
struct sepia::result::Schema<sepia::features::TracedCall> {
    using Row = features::TracedCall;
    static constexpr const char* kChunkKind = "traced_calls";

    static void fields(auto&& visit) {
        visit("thread", &Row::thread, Coding::plain);
        visit("entry", &Row::entry, Coding::plain);
        visit("start_ns", &Row::start, Coding::delta);
        visit("length_ns", &Row::length, Coding::plain);
        visit("instructions", &Row::instructions, Coding::plain);
        visit("is_cut", &Row::is_cut, Coding::plain);
    }

    static bool is_sound(const Row& row, const Part& part) {
        return row.thread < part.threads.size() && row.entry < part.locations.size();
    }
};

template <>
struct sepia::result::Schema<sepia::features::TraceGap> {
    using Row = features::TraceGap;
    static constexpr const char* kChunkKind = "trace_gaps";

    static void fields(auto&& visit) {
        visit("thread", &Row::thread, Coding::plain);
        visit("start_ns", &Row::start, Coding::delta);
        visit("length_ns", &Row::length, Coding::plain);
        visit("cause", &Row::cause, Coding::plain);
    }

    static bool is_sound(const Row& row, const Part& part) {
        return row.thread < part.threads.size() && static_cast<size_t>(row.cause) < features::kGapCauses;
    }
};

template <>
struct sepia::result::Schema<sepia::features::TraceFacts> {
    using Row = features::TraceFacts;
    static constexpr const char* kChunkKind = "trace_facts";

    static void fields(auto&& visit) {
        visit("bytes", &Row::bytes, Coding::plain);
        visit("gaps", &Row::gaps, Coding::plain);
        visit("calls_left_out", &Row::calls_left_out, Coding::plain);
        visit("is_timed", &Row::is_timed, Coding::plain);
        visit("was_cut", &Row::was_cut, Coding::plain);
    }

    static bool is_sound(const Row& /*row*/, const Part& /*part*/) { return true; }
};
