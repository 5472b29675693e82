// The tables behind `report latency`: how long single waits were, how long threads went without one, and what
// they read and wrote.
#pragma once

#include "common/result/declaration.h"
#include "common/result/part.h"

namespace sepia::result {

// 1 more than an id, or 0 for none.
using ThreadOrNone = uint32_t;
using LocationOrNone = uint32_t;

enum class Timing : uint8_t {
    exact,
    polled,  // Good to a few milliseconds.
    cut,     // It began or ended outside the part, or in a pause.
    killed,  // It was a wait, and lasted until its process ended.
};

// A wait lasts from when a thread blocks until it runs again. A row is one wait, or several of one thread at
// one stack, within a sixteenth of one length. The other members are those of the longest.
struct Waits {
    // Every wait from this length on has a row to itself.
    static constexpr Nanoseconds kAlone = 5 * kMillisecond;
    static constexpr Nanoseconds kWindow = 250 * kMillisecond;  // Those of one row began within it.

    uint64_t count = 1;
    Nanoseconds others = 0;  // The time of all but the longest.
    uint64_t start_microseconds = 0;
    Nanoseconds length = 0;
    uint64_t runnable_microseconds = 0;  // Its part after the wake-up, where that was seen.
    ThreadId thread = 0;
    uint32_t cpu = 0;
    StackId callers = 0;  // These three are as in its samples.
    LocationId leaf = 0;
    LabelId labels = kNoLabel;
    Timing timing = Timing::exact;
    ThreadOrNone owner = 0;  // Whom the lock named as its holder.
    ThreadOrNone waker = 0;
    bool is_waker_guessed = false;  // It alone of its process was running then.
    StackId waker_callers = 0;
    LocationOrNone waker_leaf = 0;
};

template <>
struct Schema<Waits> {
    static constexpr const char* kChunkKind = "waits";

    static void fields(auto&& visit) {
        visit("count", &Waits::count, Coding::plain);
        visit("others_ns", &Waits::others, Coding::plain);
        visit("start_us", &Waits::start_microseconds, Coding::delta);
        visit("length_ns", &Waits::length, Coding::plain);
        visit("runnable_us", &Waits::runnable_microseconds, Coding::plain);
        visit("thread", &Waits::thread, Coding::plain);
        visit("cpu", &Waits::cpu, Coding::plain);
        visit("callers", &Waits::callers, Coding::plain);
        visit("leaf", &Waits::leaf, Coding::plain);
        visit("labels", &Waits::labels, Coding::plain);
        visit("timing", &Waits::timing, Coding::plain);
        visit("owner", &Waits::owner, Coding::plain);
        visit("waker", &Waits::waker, Coding::plain);
        visit("waker_is_guessed", &Waits::is_waker_guessed, Coding::plain);
        visit("waker_callers", &Waits::waker_callers, Coding::plain);
        visit("waker_leaf", &Waits::waker_leaf, Coding::plain);
    }

    static bool is_sound(const Waits& row, const Part& part) {
        return row.count != 0 && row.thread < part.threads.size() && row.owner <= part.threads.size() &&
               row.waker <= part.threads.size() && row.labels < part.labels.size() &&
               is_stack_id(row.callers, part.stacks.size()) && row.leaf < part.locations.size() &&
               is_stack_id(row.waker_callers, part.stacks.size()) && row.waker_leaf <= part.locations.size();
    }
};

// From the end of one wait of a thread, or from a turn of its event loop, to the next.
struct Stretch {
    static constexpr Nanoseconds kShortest = 2 * kMillisecond;

    uint64_t start_microseconds = 0;
    uint64_t microseconds = 0;
    uint64_t running_microseconds = 0;  // For the rest it stood in line.
    ThreadId thread = 0;
    Timing timing = Timing::exact;
};

template <>
struct Schema<Stretch> {
    static constexpr const char* kChunkKind = "stretches";

    static void fields(auto&& visit) {
        visit("start_us", &Stretch::start_microseconds, Coding::delta);
        visit("length_us", &Stretch::microseconds, Coding::plain);
        visit("running_us", &Stretch::running_microseconds, Coding::plain);
        visit("thread", &Stretch::thread, Coding::plain);
        visit("timing", &Stretch::timing, Coding::plain);
    }

    static bool is_sound(const Stretch& row, const Part& part) { return row.thread < part.threads.size(); }
};

// The calls of one thread on one file or socket that returned within a short time.
struct Transfers {
    uint64_t microseconds = 0;  // When the first did.
    ThreadId thread = 0;
    LabelId labels = kNoLabel;  // The innermost is the target.
    uint64_t calls = 0;
    Nanoseconds time = 0;
    uint64_t read_bytes = 0;
    uint64_t written_bytes = 0;
};

template <>
struct Schema<Transfers> {
    static constexpr const char* kChunkKind = "transfers";

    static void fields(auto&& visit) {
        visit("time_us", &Transfers::microseconds, Coding::delta);
        visit("thread", &Transfers::thread, Coding::plain);
        visit("labels", &Transfers::labels, Coding::delta);
        visit("calls", &Transfers::calls, Coding::plain);
        visit("length_ns", &Transfers::time, Coding::plain);
        visit("read_bytes", &Transfers::read_bytes, Coding::plain);
        visit("written_bytes", &Transfers::written_bytes, Coding::plain);
    }

    static bool is_sound(const Transfers& row, const Part& part) {
        return row.thread < part.threads.size() && row.labels < part.labels.size();
    }
};

// Calls that are missing from that table, since a buffer was full.
struct LostTransfers {
    uint64_t calls = 0;
};

template <>
struct Schema<LostTransfers> {
    static constexpr const char* kChunkKind = "lost_transfers";

    static void fields(auto&& visit) { visit("calls", &LostTransfers::calls, Coding::plain); }
    static bool is_sound(const LostTransfers& /*row*/, const Part& /*part*/) { return true; }
};

}  // namespace sepia::result
