#include "collector/backends/timer/record_builder.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "collector/backends/timer/proc_files.h"

namespace sepia::collector::timer {
namespace {

// Under --stacks fp: enough to unwind the innermost functions, which often keep no frame pointer.
constexpr size_t kFramePointerStackCopy = 512 + SEPIA_RED_ZONE;
constexpr Nanoseconds kBetweenLooksForExits = 200 * kMillisecond;

std::string name_of(const char (&name)[SEPIA_AGENT_NAME]) {
    return {name, ::strnlen(name, sizeof name)};
}

bool is_same(const MappingRecord& a, const MappingRecord& b) {
    return a.start == b.start && a.length == b.length && a.offset == b.offset && a.device == b.device &&
           a.inode == b.inode;
}

std::vector<RuntimeAddress> follow_frame_pointers(const Observation& seen) {
    const size_t word = seen.is_32_bit ? 4 : 8;
    std::vector<RuntimeAddress> chain{seen.state.registers[arch::kInstructionPointer]};
    uint64_t lowest = seen.state.registers[arch::kStackPointer];
    for (uint64_t frame = seen.state.registers[arch::kFramePointer]; frame >= lowest;) {
        const uint64_t offset = frame - seen.state.stack_start;
        if (offset > seen.payload.size() || seen.payload.size() - offset < 2 * word) break;
        lowest = frame + word;
        frame = 0;
        std::memcpy(&frame, seen.payload.data() + offset, word);
        std::memcpy(&chain.emplace_back(0), seen.payload.data() + offset + word, word);
    }
    return chain;
}

}  // namespace

void RecordBuilder::add(const Observation& seen, RecordBatch& batch) {
    Process& process = find_process(seen, batch);
    const auto [found, is_new] = process.threads.try_emplace(seen.tid);
    Thread& thread = found->second;
    if (is_new) batch.tasks.push_back({seen.time, seen.pid, seen.tid, ForkRecord{seen.pid, seen.pid}});
    if (std::string name = name_of(seen.state.thread_name); is_new || name != thread.name) {
        thread.name = name;
        batch.tasks.push_back({seen.time, seen.pid, seen.tid, NameRecord{std::move(name)}});
    }
    if (seen.kind == SEPIA_AGENT_MAPPINGS) {
        add_mappings(seen, process, batch);
    } else if (seen.kind == SEPIA_AGENT_SAMPLE) {
        add_sample(seen, thread, batch);
    }
}

RecordBuilder::Process& RecordBuilder::find_process(const Observation& seen, RecordBatch& batch) {
    const auto [found, is_new] = processes_.try_emplace(seen.pid);
    Process& process = found->second;
    if (!is_new && process.image == seen.state.image) return process;

    const std::string name = name_of(seen.state.process_name);
    // The thread that called exec keeps its clock, and which one that was is known only if it was alone.
    const Nanoseconds sampled_until =
        process.threads.size() == 1 ? process.threads[seen.pid].sampled_until : 0;
    process = {seen.state.image, {{seen.pid, {name, sampled_until}}}};
    batch.tasks.push_back({seen.time, seen.pid, seen.pid, ExecRecord{name}});
    return process;
}

void RecordBuilder::add_mappings(const Observation& seen, Process& process, RecordBatch& batch) {
    std::string maps = seen.payload;
    if (maps.empty() && !std::exchange(process.was_read_from_outside, true)) {
        maps = read_thread_file({seen.pid, seen.tid}, "maps");
        if (image_of(read_thread_file({seen.pid, seen.tid}, "auxv")) != process.image) return;
    }
    for (MappingRecord& mapping : executable_mappings(maps)) {
        const RuntimeAddress end = mapping.start + mapping.length;
        auto old = process.mappings.upper_bound(mapping.start);
        if (old != process.mappings.end() && is_same(old->second, mapping)) continue;
        while (old != process.mappings.end() && old->second.start < end) old = process.mappings.erase(old);
        process.mappings[end] = mapping;
        if (was_replaced_since(seen.time, mapping)) mapping.inode = ~seen.time;  // Which no file has.
        batch.tasks.push_back({seen.time, seen.pid, seen.tid, std::move(mapping)});
    }
}

void RecordBuilder::add_sample(const Observation& seen, Thread& thread, RecordBatch& batch) {
    // A clock that went back belongs to another thread with the same id.
    if (seen.state.cpu_time < thread.sampled_until) thread.sampled_until = 0;
    // Where one mechanism takes over from the other, no time counts twice.
    const Nanoseconds since = std::max(seen.state.previous_cpu_time, thread.sampled_until);
    if (seen.state.cpu_time <= since) return;
    thread.sampled_until = seen.state.cpu_time;

    // No sample stands for a thread's time after its last one. A whole period for its first makes up for that
    // on average, and for the threads that end before any.
    const Nanoseconds gap =
        std::max(seen.state.cpu_time - since, seen.state.is_first != 0 ? period_ : seen.least_weight);
    const bool after_system_call = arch::shows_system_call(std::to_array(seen.state.registers));
    const Nanoseconds weight = thread.weights.weigh(gap, after_system_call && !seen.was_prompt);
    // A first sample's gap may hold the loader's time, or that of the program before an exec.
    if (seen.mechanism == Mechanism::agent && seen.state.is_first == 0) {
        in_step_ -= thread.lockstep.time_in_step();
        thread.lockstep.add(gap, period_, after_system_call);
        in_step_ += thread.lockstep.time_in_step();
    }
    sampled_[static_cast<size_t>(seen.mechanism)] += weight;
    batch.samples.push_back({.time = seen.time,
                             .period = weight,
                             .address = seen.state.registers[arch::kInstructionPointer],
                             .stacks = copy_stacks(seen, stacks_, batch),
                             .pid = seen.pid,
                             .tid = seen.tid,
                             .cpu = seen.state.cpu});
}

SampleStacks* copy_stacks(const Observation& seen, result::StackMode mode, RecordBatch& batch) {
    if (mode == result::StackMode::none) return nullptr;
    SampleStacks* stacks = batch.new_stacks();
    stacks->has_user_state = true;
    unwind::UserState& user = stacks->user;
    user.registers = std::to_array(seen.state.registers);
    user.is_32_bit = seen.is_32_bit;
    user.stack_start = seen.state.stack_start;
    user.stack_was_cut = seen.state.stack_was_cut != 0;

    auto bytes = std::as_bytes(std::span(seen.payload));
    if (mode == result::StackMode::frame_pointers) {
        const std::vector<RuntimeAddress> chain = follow_frame_pointers(seen);
        stacks->user_chain = batch.copy(std::span(chain));
        user.stack_was_cut |= bytes.size() > kFramePointerStackCopy;
        bytes = bytes.first(std::min(bytes.size(), kFramePointerStackCopy));
    }
    batch.copy_stack(bytes, user);
    user.python = batch.copy(std::as_bytes(std::span(seen.python)));
    return stacks;
}

void RecordBuilder::add_exits(RecordBatch& batch) {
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
