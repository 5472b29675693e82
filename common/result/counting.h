// The tables of a counting run: how often the hot functions' code ran when the command was run again.
#pragma once

#include "common/result/declaration.h"
#include "common/result/part.h"

namespace sepia::result {

// Whether the counts are of the work that the samples timed.
enum class Agreement : uint8_t {
    agree,
    exit_status_differs,
    work_differs,
    part_was_sampled,  // The samples are of a region, or of a stretch of time.
    interrupted,       // In either run.
    not_run,           // The second could not be started or traced; a note says why.
};

// One row.
struct CountingRun {
    Agreement agreement = Agreement::agree;
    uint32_t exit_status = 0;
    uint64_t microseconds = 0;
    uint64_t user_microseconds = 0;
};

// Why a function ran untouched.
enum class NotCounted : uint8_t {
    counted,
    no_file,
    unknown_bounds,
    not_decoded,
    holds_data,
    unusual_flow,
    system_call,
    no_room,
    linkage_stub,
    inspects_own_code,
    uses_counter_register,
    too_much_code,
    not_installed,
    raised_fault,
    never_ran,
    unknown_handlers,
};

// One symbol's code, with its cold parts. The clones of a function have a row each.
struct CountedFunction {
    LocationId location = 0;  // Its first instruction; or, where it is not counted, one that was sampled.
    NotCounted not_counted = NotCounted::counted;
    uint64_t calls = 0;  // With tail calls.
};

struct CountedLoop {
    uint32_t function = 0;    // A row of CountedFunction.
    uint32_t outer = 0;       // 0, or 1 more than the row of the loop around it, which comes earlier.
    LocationId location = 0;  // The jump that decides whether it goes on, and so has its statement's line.
    uint64_t head = 0;        // The address at which it is mostly entered.
    uint64_t entries = 0;
    uint64_t iterations = 0;  // Of the machine code: one may do several of the source's.
};

// Instructions that follow each other, and ran equally often. Amounts are of all executions together.
struct CountedBlock {
    uint32_t function = 0;
    uint32_t loop = 0;  // 0, or 1 more than the row of the innermost.
    uint64_t start = 0;
    uint32_t size = 0;
    uint32_t instructions = 0;  // That it has.
    uint64_t executions = 0;
    uint64_t single_flops = 0;
    uint64_t double_flops = 0;
    uint64_t other_flops = 0;  // In half and extended precision.
    uint64_t integer_operations = 0;
    uint64_t bytes_loaded = 0;
    uint64_t bytes_stored = 0;
    uint32_t vector_bits = 0;  // Of its widest floating-point arithmetic, or else of anything; 0 for scalar.
};

// A call instruction of a counted function, or a jump to another function.
struct CountedCall {
    uint32_t function = 0;
    uint64_t address = 0;  // Of its last byte, as a location's.
    uint64_t calls = 0;
    uint32_t callee = 0;  // 0 unless it leads straight to a counted function; else 1 more than its row.
};

// The rows that these refer to are checked by their reader, analyzer/counts/counts.h.
template <>
struct Schema<CountingRun> {
    static constexpr const char* kChunkKind = "counting_run";

    static void fields(auto&& visit) {
        visit("agreement", &CountingRun::agreement, Coding::plain);
        visit("exit_status", &CountingRun::exit_status, Coding::plain);
        visit("length_us", &CountingRun::microseconds, Coding::plain);
        visit("user_us", &CountingRun::user_microseconds, Coding::plain);
    }

    static bool is_sound(const CountingRun& /*row*/, const Part& /*part*/) { return true; }
};

template <>
struct Schema<CountedFunction> {
    static constexpr const char* kChunkKind = "counted_functions";

    static void fields(auto&& visit) {
        visit("location", &CountedFunction::location, Coding::delta);
        visit("not_counted", &CountedFunction::not_counted, Coding::plain);
        visit("calls", &CountedFunction::calls, Coding::plain);
    }

    static bool is_sound(const CountedFunction& row, const Part& part) {
        return row.location < part.locations.size();
    }
};

template <>
struct Schema<CountedLoop> {
    static constexpr const char* kChunkKind = "counted_loops";

    static void fields(auto&& visit) {
        visit("function", &CountedLoop::function, Coding::delta);
        visit("outer", &CountedLoop::outer, Coding::plain);
        visit("location", &CountedLoop::location, Coding::delta);
        visit("head", &CountedLoop::head, Coding::delta);
        visit("entries", &CountedLoop::entries, Coding::plain);
        visit("iterations", &CountedLoop::iterations, Coding::plain);
    }

    static bool is_sound(const CountedLoop& row, const Part& part) {
        return row.location < part.locations.size();
    }
};

template <>
struct Schema<CountedBlock> {
    static constexpr const char* kChunkKind = "counted_blocks";

    static void fields(auto&& visit) {
        visit("function", &CountedBlock::function, Coding::delta);
        visit("loop", &CountedBlock::loop, Coding::delta);
        visit("start", &CountedBlock::start, Coding::delta);
        visit("size", &CountedBlock::size, Coding::plain);
        visit("instructions", &CountedBlock::instructions, Coding::plain);
        visit("executions", &CountedBlock::executions, Coding::plain);
        visit("single_flops", &CountedBlock::single_flops, Coding::plain);
        visit("double_flops", &CountedBlock::double_flops, Coding::plain);
        visit("other_flops", &CountedBlock::other_flops, Coding::plain);
        visit("integer_operations", &CountedBlock::integer_operations, Coding::plain);
        visit("bytes_loaded", &CountedBlock::bytes_loaded, Coding::plain);
        visit("bytes_stored", &CountedBlock::bytes_stored, Coding::plain);
        visit("vector_bits", &CountedBlock::vector_bits, Coding::plain);
    }

    static bool is_sound(const CountedBlock& row, const Part& /*part*/) {
        return row.start + row.size > row.start;
    }
};

template <>
struct Schema<CountedCall> {
    static constexpr const char* kChunkKind = "counted_calls";

    static void fields(auto&& visit) {
        visit("function", &CountedCall::function, Coding::delta);
        visit("address", &CountedCall::address, Coding::delta);
        visit("calls", &CountedCall::calls, Coding::plain);
        visit("callee", &CountedCall::callee, Coding::plain);
    }

    static bool is_sound(const CountedCall& /*row*/, const Part& /*part*/) { return true; }
};

}  // namespace sepia::result
