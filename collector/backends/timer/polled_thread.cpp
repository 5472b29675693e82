#include "collector/backends/timer/polled_thread.h"

#include <utility>

namespace sepia::collector::timer {
namespace {

using Kind = SwitchRecord::Kind;

// A running thread's totals lag by up to a tick, so that much of its time is not yet taken to be blocked.
constexpr Nanoseconds kLongestTick = 10 * kMillisecond;

Nanoseconds excess(Nanoseconds value, Nanoseconds over) {
    return value - std::min(value, over);
}

}  // namespace

PolledThread::PolledThread(ThreadId id, const ThreadClock& clock, const ThreadStatus& status, Nanoseconds now,
                           std::vector<SwitchRecord>& into)
    : id_(id),
      laid_out_until_(now),
      laid_out_(clock),
      seen_cpu_time_(clock.cpu_time),
      seen_sleeps_(status.sleeps),
      sleeps_(status.sleeps),
      preemptions_(status.preemptions),
      is_asleep_(!status.is_runnable) {
    into.push_back({now, id.pid, id.tid, is_asleep_ ? Kind::found_blocked : Kind::found_running});
}

// One is let pass: that in which it is now, or a stop whose sample has yet to come.
uint64_t PolledThread::take_own_waits(const ThreadStatus& status) {
    const uint64_t waits = excess(status.sleeps, seen_sleeps_ + stops_ + 1);
    if (waits == 0) return 0;
    seen_sleeps_ = status.sleeps;
    stops_ = 0;
    return waits;
}

bool PolledThread::update(const ThreadClock& clock, const ThreadStatus& status, uint16_t cpu,
                          Nanoseconds since, Nanoseconds now, std::vector<SwitchRecord>& into) {
    // An exec gives the first thread's id to the thread that called it.
    if (clock.cpu_time < std::exchange(seen_cpu_time_, clock.cpu_time)) laid_out_ = clock;
    const Nanoseconds room = now - laid_out_until_;
    const Nanoseconds running = std::min(excess(clock.cpu_time, laid_out_.cpu_time), room);
    const Nanoseconds in_line = std::min(excess(clock.in_line, laid_out_.in_line), room - running);
    const Nanoseconds rest = room - running - in_line;
    laid_out_.cpu_time += running;
    laid_out_.in_line += in_line;

    const auto add = [&](Kind kind, Nanoseconds length, uint64_t count = 0) {
        into.push_back({laid_out_until_, id_.pid, id_.tid, kind, cpu, static_cast<uint32_t>(count)});
        laid_out_until_ += length;
    };
    const auto new_sleeps = [&] { return excess(status.sleeps, std::exchange(sleeps_, status.sleeps)); };
    const bool falls_asleep = !status.is_runnable;
    if (is_asleep_) {
        // On average, a new wait began halfway between the two polls.
        laid_out_until_ += excess(rest, std::min(rest, now - since) / 2);
    } else if (!falls_asleep && status.sleeps != sleeps_ && rest > kLongestTick) {
        for (Nanoseconds left = rest - kLongestTick; left != 0;) {
            const Nanoseconds length = std::min(left, now - since);
            add(Kind::blocks, length, new_sleeps());
            left -= length;
        }
    }
    add(Kind::preempted, in_line,
        excess(status.preemptions, std::exchange(preemptions_, status.preemptions)));
    add(Kind::runs, running, take_own_waits(status));
    if (falls_asleep) add(Kind::blocks, now - laid_out_until_, new_sleeps());
    return is_asleep_ = falls_asleep;
}

}  // namespace sepia::collector::timer
