#include "collector/backends/timer/reporter.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "collector/backends/timer/proc_files.h"

namespace sepia::collector::timer {
namespace {

// Under --stacks fp: enough to unwind the innermost functions, which often keep no frame pointer.
constexpr size_t kFramePointerStackCopy = 512 + SEPIA_WIRE_RED_ZONE;
constexpr Nanoseconds kBetweenLooksForExits = 200 * kMillisecond;

std::string name_of(const char (&name)[SEPIA_WIRE_NAME]) {
    return {name, ::strnlen(name, sizeof name)};
}

bool is_same(const MappingRecord& a, const MappingRecord& b) {
    return a.start == b.start && a.length == b.length && a.offset == b.offset && a.device == b.device &&
           a.inode == b.inode;
}

// A script may have run a program, and built another that took its path and inode number, since the last
// drain. /proc gives no generation to tell them apart, but the file's times do.
bool was_replaced_since(Nanoseconds time, const MappingRecord& mapping) {
    struct stat status {};
    if (::stat(mapping.path.c_str(), &status) != 0 || status.st_ino != mapping.inode) return false;
    const Nanoseconds today = os::read_clock(CLOCK_REALTIME);
    const Nanoseconds elapsed = os::now() - time;
    return today - (status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec) < elapsed;
}

std::vector<RuntimeAddress> follow_frame_pointers(const Observation& seen) {
    const size_t word = seen.is_32_bit ? 4 : 8;
    std::vector<RuntimeAddress> chain{seen.header.registers[arch::kInstructionPointer]};
    uint64_t lowest = seen.header.registers[arch::kStackPointer];
    for (uint64_t frame = seen.header.registers[arch::kFramePointer]; frame >= lowest;) {
        const uint64_t offset = frame - seen.header.stack_start;
        if (offset > seen.payload.size() || seen.payload.size() - offset < 2 * word) break;
        lowest = frame + word;
        frame = 0;
        std::memcpy(&frame, seen.payload.data() + offset, word);
        std::memcpy(&chain.emplace_back(0), seen.payload.data() + offset + word, word);
    }
    return chain;
}

}  // namespace

void Reporter::report(const Observation& seen, RecordBatch& batch) {
    const SepiaWireSlot& header = seen.header;
    if (header.kind != SEPIA_WIRE_SAMPLE && header.kind != SEPIA_WIRE_MAPPINGS) return;
    Process& process = find_process(header, batch);
    const auto [found, is_new] = process.threads.try_emplace(header.tid);
    Thread& thread = found->second;
    if (is_new)
        batch.tasks.push_back({header.time, header.pid, header.tid, ForkRecord{header.pid, header.pid}});
    if (std::string name = name_of(header.thread_name); is_new || name != thread.name) {
        thread.name = name;
        batch.tasks.push_back({header.time, header.pid, header.tid, NameRecord{std::move(name)}});
    }
    if (header.kind == SEPIA_WIRE_MAPPINGS) {
        report_mappings(seen, process, batch);
    } else {
        report_sample(seen, thread, batch);
    }
}

Reporter::Process& Reporter::find_process(const SepiaWireSlot& seen, RecordBatch& batch) {
    const auto [found, is_new] = processes_.try_emplace(seen.pid);
    Process& process = found->second;
    if (!is_new && process.image == seen.image) return process;

    const std::string name = name_of(seen.process_name);
    // The thread that called exec keeps its clock, and which one that was is known only if it was alone.
    const Nanoseconds sampled_until =
        process.threads.size() == 1 ? process.threads[seen.pid].sampled_until : 0;
    process = {seen.image, {{seen.pid, {name, sampled_until}}}};
    batch.tasks.push_back({seen.time, seen.pid, seen.pid, ExecRecord{name}});
    return process;
}

void Reporter::report_mappings(const Observation& seen, Process& process, RecordBatch& batch) {
    const SepiaWireSlot& header = seen.header;
    std::string maps = seen.payload;
    if (maps.empty() && !std::exchange(process.was_read_from_outside, true)) {
        maps = read_thread_file({header.pid, header.tid}, "maps");
        if (image_of(read_thread_file({header.pid, header.tid}, "auxv")) != process.image) return;
    }
    for (MappingRecord& mapping : executable_mappings(maps)) {
        const RuntimeAddress end = mapping.start + mapping.length;
        auto old = process.mappings.upper_bound(mapping.start);
        if (old != process.mappings.end() && is_same(old->second, mapping)) continue;
        while (old != process.mappings.end() && old->second.start < end) old = process.mappings.erase(old);
        process.mappings[end] = mapping;
        if (was_replaced_since(header.time, mapping)) mapping.inode = ~header.time;  // Which no file has.
        batch.tasks.push_back({header.time, header.pid, header.tid, std::move(mapping)});
    }
}

void Reporter::report_sample(const Observation& seen, Thread& thread, RecordBatch& batch) {
    const SepiaWireSlot& header = seen.header;
    // A clock that went back belongs to another thread with the same id.
    if (header.cpu_time < thread.sampled_until) thread.sampled_until = 0;
    // Where one mechanism takes over from the other, no time counts twice.
    const Nanoseconds since = std::max(header.previous_cpu_time, thread.sampled_until);
    if (header.cpu_time <= since) return;
    thread.sampled_until = header.cpu_time;

    // No sample stands for a thread's time after its last one. A whole period for its first makes up for that
    // on average, and for the threads that end before any.
    const Nanoseconds gap = std::max(header.cpu_time - since, header.is_first != 0 ? period_ : 0);
    // SYSCALL leaves its return address in rcx.
    const bool after_system_call = header.registers[arch::rcx] == header.registers[arch::kInstructionPointer];
    const Nanoseconds weight = thread.weights.weigh(gap, after_system_call);
    // A first sample's gap may hold the loader's time, or that of the program before an exec.
    if (seen.mechanism == Mechanism::agent && header.is_first == 0) {
        in_step_ -= thread.ticks.time_in_step();
        thread.ticks.add(gap, period_, after_system_call);
        in_step_ += thread.ticks.time_in_step();
    }
    sampled_[static_cast<size_t>(seen.mechanism)] += weight;
    batch.samples.push_back({.time = header.time,
                             .period = weight,
                             .address = header.registers[arch::kInstructionPointer],
                             .stacks = copy_stacks(seen, batch),
                             .pid = header.pid,
                             .tid = header.tid,
                             .cpu = header.cpu});
}

SampleStacks* Reporter::copy_stacks(const Observation& seen, RecordBatch& batch) const {
    if (stacks_ == result::StackMode::none) return nullptr;
    SampleStacks* stacks = batch.new_stacks();
    stacks->has_user_state = true;
    unwind::UserState& user = stacks->user;
    std::copy_n(seen.header.registers, user.registers.size(), user.registers.begin());
    user.is_32_bit = seen.is_32_bit;
    user.stack_start = seen.header.stack_start;
    user.stack_was_cut = seen.header.stack_was_cut != 0;

    auto bytes = std::as_bytes(std::span(seen.payload));
    if (stacks_ == result::StackMode::frame_pointers) {
        const std::vector<RuntimeAddress> chain = follow_frame_pointers(seen);
        stacks->user_chain = batch.copy(std::span(chain));
        user.stack_was_cut |= bytes.size() > kFramePointerStackCopy;
        bytes = bytes.first(std::min(bytes.size(), kFramePointerStackCopy));
    }
    batch.copy_stack(bytes, user);
    return stacks;
}

void Reporter::report_exits(RecordBatch& batch) {
    const bool looks = batch.horizon >= next_look_for_exits_;
    if (looks) next_look_for_exits_ = batch.horizon + kBetweenLooksForExits;
    for (auto process = processes_.begin(); process != processes_.end();) {
        auto& threads = process->second.threads;
        process->second.was_read_from_outside = false;
        // One batch later, since its last samples may lie beyond the horizon of the batch that missed it.
        std::erase_if(threads, [&](const auto& entry) {
            if (entry.second.is_gone)
                batch.tasks.push_back({batch.horizon, process->first, entry.first, ExitRecord{}});
            return entry.second.is_gone;
        });
        for (auto& [tid, thread] : threads) thread.is_gone = looks && !thread_exists(tid);
        process = threads.empty() ? processes_.erase(process) : std::next(process);
    }
}

}  // namespace sepia::collector::timer
