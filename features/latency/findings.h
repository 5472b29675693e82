// What `report latency` has found, apart from how it is shown.
#pragma once

#include <functional>

#include "common/result/latency.h"
#include "common/text/note.h"
#include "features/latency/lengths.h"
#include "features/latency/named_stacks.h"
#include "features/latency/part_reading.h"

namespace sepia::analyzer::latency {

// From a wait's labels. Each may be empty.
struct Cause {
    std::string kind;
    std::string call;
    std::string target;  // The file, the socket or the lock.
    std::string waker;
    bool is_lock = false;
};

struct Site {
    NamedStack stack;  // The heaviest of those that lead here.
    std::string kind;
    std::string call;
    bool is_idle = false;
    Nanoseconds total = 0;
    Nanoseconds heaviest = 0;  // The time of that stack.
    Nanoseconds longest = 0;   // 0 where no single wait is known.
    Lengths lengths;
    bool is_counted = true;  // Or else `lengths` lacks some.
    bool is_estimated = false;
};

// Where in a result something happened.
struct Occasion {
    size_t part = 0;  // In the order of their visiting.
    Window time;
    result::ThreadId thread = 0;
    ThreadName name;
};

enum class HolderBasis : uint8_t { lock, wakeup, timing };

struct LongWait {
    Occasion at;
    result::Waits row;
    Cause cause;
    bool is_stack_estimated = false;
    bool is_polled = false;
    bool is_last = false;  // Its thread ended with it.
    NodeId node = kNone;
    NamedStack stack;
    std::optional<ThreadName> holder;
    HolderBasis holder_basis = HolderBasis::lock;
    NamedStack holder_stack;
    NamedStack waker_stack;
};

struct Stall {
    Occasion at;
    result::Stretch row;
    NamedStack stack;
    std::optional<double> stack_percent;  // Of its samples.
    bool may_hide_turns = false;          // Its backend sees a loop turn only where it blocks.
    bool is_from_samples = false;         // It is a part of such a stretch.
};

struct TargetUse {
    uint64_t waits = 0;
    Nanoseconds waiting = 0;
    Nanoseconds polling = 0;  // Of that, in calls that are no transfers.
    bool is_estimated = false;
    std::optional<result::Transfers> transfers;

    Nanoseconds time() const { return std::max(waiting, transfers ? transfers->time + polling : 0); }
};

// The time that the slowest spend under one stack, beyond what the median ones do.
struct Excess {
    NamedStack stack;
    result::ThreadState state = result::ThreadState::running;
    Nanoseconds time = 0;  // In each.
};

// The tasks or frames of one name.
struct TaskKind {
    Lengths lengths;
    Nanoseconds total = 0;
    uint64_t slowest = 0;  // How many were compared.
    std::vector<Excess> excesses;
};

struct Findings {
    bool has_waits = false;
    bool has_single_waits = false;
    bool is_polled = false;  // Anywhere.
    uint64_t lost_transfers = 0;
    Nanoseconds elapsed = 0;
    Notes warnings;
    std::vector<Site> sites;        // The idle ones last, and otherwise the heaviest first.
    std::vector<LongWait> longest;  // These two: the longest first.
    std::vector<Stall> stalls;
    std::map<std::string, TargetUse> targets;
    std::map<std::pair<result::SpanKind, std::string>, TaskKind> tasks;
};

inline bool is_task_or_frame(const result::Span& span) {
    return span.kind == result::SpanKind::task || span.kind == result::SpanKind::frame;
}

// Applies the query's filters and range of time, and keeps `most` waits, and more stalls. Throws Error for a
// result that has neither waits nor tasks.
Findings survey(const Parts& parts, const Query& query, uint64_t most);

// Adds what ran meanwhile, in whichever thread: the filters do not apply to that. Keeps `most` stalls.
void explain(const Parts& parts, const Query& query, uint64_t most, Findings& findings);

// Calls `visit(key, span, time)` for each task and frame of the part that the query selects.
void for_each_task(const Parts& parts, const result::Part& part, const Query& query,
                   const std::function<void(const std::pair<result::SpanKind, std::string>&,
                                            const result::Span&, Window)>& visit);

}  // namespace sepia::analyzer::latency
