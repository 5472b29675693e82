#include "features/waits/wait_lengths.h"

#include <bit>

namespace sepia::collector::waits {
namespace {

constexpr size_t kMostCells = 256;
constexpr unsigned kClassBits = 4;  // A doubling has 2 to this many classes of length.
// In which a thread that has woken another may leave its CPU, before that wake-up seems to have come.
constexpr Nanoseconds kWakeupDoubt = 300 * kMicrosecond;
// A polled wait that is shorter than a few rounds cannot be told from several.
constexpr Nanoseconds kShortestPolledAlone = 12 * kMillisecond;
constexpr uint32_t kMostWaitsBeforeLongOne =
    50;  // In the round before it. More would have filled its time too.

uint16_t class_of_length(Nanoseconds length) {
    const unsigned shift = std::bit_width(length >> (kClassBits + 1));
    return static_cast<uint16_t>((shift << kClassBits) + (length >> shift));
}

}  // namespace

void WaitLengths::see_arrival(uint32_t cpu, TaskId task, result::ThreadId row) {
    if (cpu >= on_cpu_.size()) on_cpu_.resize(cpu + 1);
    on_cpu_[cpu] = {task, row, UINT64_MAX};
}

void WaitLengths::see_departure(uint32_t cpu, uint32_t tid, Nanoseconds time) {
    if (cpu < on_cpu_.size() && on_cpu_[cpu].task.tid == tid)
        on_cpu_[cpu].left = std::min(on_cpu_[cpu].left, time);
}

void WaitLengths::name_owner(Wait& wait, TaskId task, uint32_t owner) {
    if (const auto row = owner != 0 ? context_.row_if_known({task.pid, owner}) : std::nullopt)
        wait.row.owner = *row + 1;
}

void WaitLengths::name_waker(Wait& wait, const SwitchRecord& wakeup) {
    const TaskId waker{wakeup.waker_pid, wakeup.waker_tid};
    const bool is_thread = waker.tid != SwitchRecord::kInterrupt && waker.tid != SwitchRecord::kStranger;
    const auto row = is_thread ? context_.row_if_known(waker) : std::nullopt;
    if (!row) return;
    wait.row.waker = *row + 1;
    if (wakeup.place == nullptr) return;
    const result::Sample place = context_.sample_at(waker, context_.unwind(waker, wakeup.place->user));
    wait.row.waker_callers = place.callers;
    wait.row.waker_leaf = place.leaf + 1;
}

void WaitLengths::guess_waker(Wait& wait, TaskId task, Nanoseconds woken) const {
    const Runner* only = nullptr;
    for (const Runner& runner : on_cpu_) {
        if (runner.task.pid != task.pid || runner.task.tid == task.tid || runner.left < woken - kWakeupDoubt)
            continue;
        if (only != nullptr && only->task.tid != runner.task.tid) return;
        only = &runner;
    }
    if (only == nullptr) return;
    wait.row.waker = only->row + 1;
    wait.row.is_waker_guessed = true;
}

void WaitLengths::add(OfThread& thread, const result::Sample& place, bool has_own_stack) {
    const Wait& wait = *thread.wait;
    result::Waits row = wait.row;
    row.start_microseconds = context_.timeline().microseconds(wait.began);
    row.length = wait.ended - wait.began;
    row.runnable_microseconds = wait.woken != 0 ? (wait.ended - wait.woken) / kMicrosecond : 0;
    row.thread = place.thread;
    row.cpu = place.cpu;
    row.callers = place.callers;
    row.leaf = place.leaf;
    row.labels = place.labels;
    if (row.timing == result::Timing::polled) {
        thread.spare_count += wait.count;
        if (has_own_stack && row.length >= kShortestPolledAlone && wait.count <= kMostWaitsBeforeLongOne) {
            thread.spare_count -= std::min<uint64_t>(thread.spare_count, 1);
            return context_.rows().append(row);
        }
        thread.spare_time += row.length;
        if (thread.spare_count == 0) return;
        // All that is known of them is their mean.
        row.count = std::exchange(thread.spare_count, 0);
        row.length = thread.spare_time / row.count;
        row.others = std::exchange(thread.spare_time, 0) - row.length;
    }
    if (row.length >= result::Waits::kAlone) return context_.rows().append(row);
    add_to_cell(thread, row, wait.began);
}

void WaitLengths::add_to_cell(OfThread& thread, const result::Waits& row, Nanoseconds now) {
    review(thread, now);
    if (thread.cells.empty()) thread.since = now;
    const uint16_t length_class = class_of_length(row.length);
    for (size_t index = 0; index < thread.classes.size(); ++index) {
        if (thread.classes[index] != length_class) continue;
        result::Waits& cell = thread.cells[index];
        if (cell.leaf != row.leaf || cell.callers != row.callers || cell.labels != row.labels ||
            cell.timing != row.timing)
            continue;
        const uint64_t count = cell.count + row.count;
        const Nanoseconds others = cell.others + row.others + std::min(cell.length, row.length);
        if (row.length > cell.length) cell = row;
        cell.count = count;
        cell.others = others;
        return;
    }
    thread.cells.push_back(row);
    thread.classes.push_back(length_class);
}

void WaitLengths::review(OfThread& thread, Nanoseconds now) {
    if (now > thread.since + result::Waits::kWindow || thread.cells.size() >= kMostCells) flush(thread);
}

void WaitLengths::flush(OfThread& thread) {
    for (const result::Waits& cell : thread.cells) context_.rows().append(cell);
    thread.cells.clear();
    thread.classes.clear();
}

}  // namespace sepia::collector::waits
