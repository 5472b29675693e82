#include "collector/backends/timer/thread_poll.h"

#include "common/os/files.h"

namespace sepia::collector::timer {
namespace {

using Kind = SwitchRecord::Kind;

constexpr unsigned kPollTimePerReadingOfMappings = 10;

}  // namespace

ThreadPoll::ThreadPoll(const std::vector<uint32_t>& roots, bool is_launched)
    : tree_(roots, is_launched),
      own_image_(is_launched ? image_of(os::read_file("/proc/self/auxv").value_or("")) : 0) {}

void ThreadPoll::start_afresh() {
    for (auto& [tid, known] : threads_) known.polled.reset();
}

void ThreadPoll::see_stop(uint32_t tid) {
    const auto known = threads_.find(tid);
    if (known != threads_.end() && known->second.polled) known->second.polled->see_stop();
}

// A change in the size of the address space is the sign that the mappings are worth reading again.
bool ThreadPoll::add_thread_and_mappings(ThreadId id, const std::string& name, RecordBuilder& builder,
                                         RecordBatch& batch) {
    const std::string auxiliary_vector = read_thread_file(id, "auxv");
    const std::string sizes = read_thread_file(id, "statm");
    Observation seen{.kind = SEPIA_AGENT_MAPPINGS,
                     .pid = id.pid,
                     .tid = id.tid,
                     .time = batch.horizon,
                     .state = {.image = image_of(auxiliary_vector)},
                     .payload = "\n"};
    // In the middle of an exec, the vector is still blank.
    if (auxiliary_vector.find_first_not_of('\0') == std::string::npos || seen.state.image == own_image_)
        return false;
    const std::string process_name = read_thread_file({id.pid, id.pid}, "comm");
    process_name.copy(seen.state.process_name,
                      std::min(process_name.find('\n'), sizeof seen.state.process_name));
    name.copy(seen.state.thread_name, sizeof seen.state.thread_name);

    Code& code = code_[id.pid];
    const std::string fingerprint = auxiliary_vector + sizes.substr(0, sizes.find(' '));
    if (fingerprint != code.fingerprint &&
        (batch.horizon >= code.trusted_until || !code.fingerprint.starts_with(auxiliary_vector))) {
        const Nanoseconds cpu_time = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
        seen.payload += read_thread_file(id, "maps");
        const Nanoseconds cost = os::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
        code = {fingerprint, batch.horizon + cost * kPollTimePerReadingOfMappings};
    }
    builder.add(seen, batch);
    return true;
}

void ThreadPoll::poll_thread(const WatchedThread& thread, RecordBuilder& builder, RecordBatch& batch) {
    const ThreadId id = thread.id;
    Known& known = threads_[id.tid];
    known.pid = id.pid;
    known.seen = batch.horizon;
    if (known.polled && !known.polled->has_run(thread.clock)) return;
    const ThreadStatus status = parse_status(read_thread_file(id, "status"));
    if (status.name.empty() || (status.has_ended && !known.polled)) return;

    std::vector<SwitchRecord>& switches = batch.waits.switches;
    const bool is_renamed = std::exchange(known.name, status.name) != status.name;
    if (!known.polled) {
        if (add_thread_and_mappings(id, status.name, builder, batch))
            known.polled.emplace(id, thread.clock, status, batch.horizon, switches);
        return;
    }
    const auto cpu = static_cast<uint16_t>(read_last_cpu(id));
    const bool is_asleep =
        known.polled->update(thread.clock, status, cpu, last_poll_, batch.horizon, switches);
    if (status.has_ended) {
        switches.back().kind = Kind::gone;  // In place of its falling asleep.
        known.polled.reset();
    } else if (is_asleep || is_renamed) {
        add_thread_and_mappings(id, status.name, builder, batch);
    }
}

void ThreadPoll::poll(RecordBuilder& builder, RecordBatch& batch) {
    tree_.look();
    for (const WatchedThread* thread : tree_.threads()) poll_thread(*thread, builder, batch);
    std::erase_if(threads_, [&](const auto& entry) {
        const auto& [tid, known] = entry;
        if (known.seen == batch.horizon) return false;
        batch.waits.switches.push_back({(last_poll_ + batch.horizon) / 2, known.pid, tid, Kind::gone});
        if (tid == known.pid) code_.erase(tid);
        return true;
    });
    last_poll_ = batch.horizon;
}

}  // namespace sepia::collector::timer
