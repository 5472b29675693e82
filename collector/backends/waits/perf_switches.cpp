#include "collector/backends/waits/perf_switches.h"

#include <sys/ioctl.h>
#include <sys/stat.h>

#include <bit>
#include <cerrno>

#include "collector/backends/perf/attributes.h"
#include "collector/backends/perf/refusals.h"
#include "collector/backends/perf/ring_share.h"
#include "collector/perf_records/layout.h"
#include "collector/perf_records/side_records.h"
#include "common/text/split.h"
#include "common/trace/tracefs.h"

namespace sepia::collector::waits {
namespace {

using Kind = SwitchRecord::Kind;

constexpr uint64_t kSmallestRing = 8 << 10;
constexpr uint64_t kLargestRing = 4 << 20;  // A quarter of a second, at 300,000 switches a second on one CPU.
constexpr uint64_t kAllRingsAtMost = 128 << 20;
constexpr ino_t kFirstPidNamespace = 0xEFFFFFFC;  // PROC_PID_INIT_INO

// Of every tracepoint's record: the flags follow its type, and these say that an interrupt was being served.
constexpr size_t kFlagsOffset = 2;
constexpr uint8_t kInInterrupt = 0x08 | 0x10;

// A ring's only samples are of tracepoints, which say which they are, so no record needs its event's id.
constexpr uint64_t kSwitchFields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
constexpr perf_records::Layout kSwitchLayout(kSwitchFields | PERF_SAMPLE_RAW);

perf_event_attr short_records() {
    perf_event_attr attributes = perf::idle_attributes();
    attributes.sample_type = kSwitchFields;
    return attributes;
}

// From a line such as "field:pid_t pid;	offset:24;	size:4;	signed:1;"
std::optional<uint32_t> offset_of_pid(std::string_view format) {
    const size_t field = format.find(" pid;");
    const size_t offset = field == std::string_view::npos ? field : format.find("offset:", field);
    if (offset == std::string_view::npos) return std::nullopt;
    format.remove_prefix(offset + std::string_view("offset:").size());
    return text::parse_integer<uint32_t>(text::take_until(format, ';'));
}

bool send_to(const perf::Ring& ring, const os::Descriptor& event) {
    return event && ::ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, ring.descriptor()) == 0;
}

Refusal refusal(int error, bool on_threads) {
    return perf::refusal_for(error, {.event = {.name = "context switches", .kernel = false}}, on_threads);
}

}  // namespace

PerfSwitches::PerfSwitches(const Plan& plan, const Target& target) : target_(target), subjects_(target) {
    map_rings(plan);
    open_switches();
    open_wakeups();
    if (target.paused) return;
    if (target.scope != Scope::launched) {
        set_enabled(true);
    } else {
        for (const os::Descriptor& event : wakeups_) ::ioctl(event.get(), PERF_EVENT_IOC_ENABLE, 0);
    }
}

// They take a quarter of the memory that may be locked, at most, and leave the rest to the samples.
void PerfSwitches::map_rings(const Plan& plan) {
    const perf::RingShare share = perf::ring_share_of(plan, target_);
    const size_t cpus = share.cpus.size();
    const perf::LockedMemory memory = perf::locked_memory_here(cpus);
    const uint64_t own = std::min(memory.process_limit, 4 * kAllRingsAtMost);
    const uint64_t quarter = (own / cpus + memory.allowance_per_cpu) / 4;
    const uint64_t lockable = (own + memory.allowance_per_cpu * cpus / share.collectors) / 4;
    for (uint64_t full = std::clamp(std::bit_floor(quarter), kSmallestRing, kLargestRing);
         full >= kSmallestRing; full /= 2) {
        rings_.clear();
        const uint64_t budget = std::min(share.budget(full, kAllRingsAtMost), lockable);
        for (const auto& [cpu, due] : share.divide(budget, full)) {
            const uint64_t size = std::max(due, kSmallestRing);
            perf_event_attr attributes = short_records();
            attributes.wakeup_watermark = size / 2;
            os::Descriptor owner = perf::open_event(attributes, 0, cpu);
            if (!owner) throw refusal(errno, true);
            perf::Ring ring(std::move(owner), size);
            if (!ring) break;
            rings_.push_back({cpu, std::move(ring)});
        }
        if (rings_.size() == cpus) return;
    }
    throw Refusal("there is no locked memory left for its rings",
                  "Raise 'ulimit -l', or run: sudo sysctl kernel.perf_event_mlock_kb=8192");
}

void PerfSwitches::open_switches() {
    perf_event_attr attributes = short_records();
    attributes.context_switch = 1;
    for (const int id : subjects_.ids()) {
        for (const auto& [cpu, ring] : rings_) {
            os::Descriptor event = subjects_.open(attributes, id, cpu, !target_.paused);
            if (!event && errno == ESRCH) break;
            if (!send_to(ring, event)) throw refusal(errno, subjects_.are_threads());
            switches_.push_back(std::move(event));
        }
    }
}

// On whole CPUs, since the waker may be anyone, or an interrupt.
void PerfSwitches::open_wakeups() {
    struct stat space {};
    if (::stat("/proc/self/ns/pid", &space) == 0 && space.st_ino != kFirstPidNamespace) {
        why_no_wakeups_ = "the scheduler's tracepoints do not use this container's thread ids";
        return;
    }
    const trace::Tracefs tracefs;
    const auto tracepoint = tracefs.find("sched:sched_waking");
    const auto offset = tracepoint ? offset_of_pid(tracepoint->format) : std::nullopt;
    why_no_wakeups_ = ::geteuid() == 0 ? "the scheduler's tracepoints cannot be opened here"
                                       : "that takes root, or the driver";
    if (!offset) return;
    woken_offset_ = *offset;
    wakeup_type_ = tracepoint->id;
    if (!open_tracepoint(tracepoint->id, nullptr)) return wakeups_.clear();
    why_no_wakeups_.clear();
    // The threads of a process that exits each take a SIGKILL, without anyone's sending it.
    if (const auto signals = tracefs.find("signal:signal_deliver")) open_tracepoint(signals->id, "sig == 9");
}

bool PerfSwitches::open_tracepoint(uint64_t id, const char* filter) {
    perf_event_attr attributes = short_records();
    attributes.type = PERF_TYPE_TRACEPOINT;
    attributes.config = id;
    attributes.exclude_kernel = 0;
    attributes.sample_period = 1;
    attributes.sample_type |= PERF_SAMPLE_RAW;
    for (const auto& [cpu, ring] : rings_) {
        os::Descriptor event = perf::open_event(attributes, -1, cpu);
        if (!send_to(ring, event) ||
            (filter != nullptr && ::ioctl(event.get(), PERF_EVENT_IOC_SET_FILTER, filter) != 0))
            return false;
        wakeups_.push_back(std::move(event));
    }
    return true;
}

std::vector<int> PerfSwitches::descriptors() const {
    std::vector<int> all;
    all.reserve(rings_.size());
    for (const CpuRing& entry : rings_) all.push_back(entry.ring.descriptor());
    return all;
}

void PerfSwitches::set_enabled(bool enabled) {
    target_.paused = !enabled;
    for (const auto* events : {&wakeups_, &switches_}) {
        for (const os::Descriptor& event : *events)
            ::ioctl(event.get(), enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
}

bool PerfSwitches::decode(std::span<const std::byte> bytes, int cpu, RecordBatch& batch,
                          uint64_t& lost) const {
    using perf_records::value_at;
    const perf_records::Record record = perf_records::record_in(bytes);
    const Nanoseconds time = kSwitchLayout.time_of(record);
    if (time > batch.horizon) return false;

    const auto [pid, tid] = kSwitchLayout.thread_of(record);
    SwitchRecord change{.time = time, .pid = pid, .tid = tid, .cpu = static_cast<uint16_t>(cpu)};
    if (record.is_sample()) {
        perf_records::SampleTail wakeup;
        if (!kSwitchLayout.parse_tail(record.body, wakeup)) {
            ++lost;
            return true;
        }
        if (value_at<uint16_t>(wakeup.raw, 0) != wakeup_type_) {
            change.kind = Kind::killed;
            batch.waits.switches.push_back(change);
            return true;
        }
        const bool by_interrupt = (value_at<uint8_t>(wakeup.raw, kFlagsOffset) & kInInterrupt) != 0;
        change.kind = Kind::woken;
        change.tid = value_at<uint32_t>(wakeup.raw, woken_offset_);
        change.waker_pid = pid;
        change.waker_tid = by_interrupt ? SwitchRecord::kInterrupt : tid;
    } else if (const auto kind = perf_records::kind_of_switch(record)) {
        change.kind = *kind;
    } else {
        if (record.type == PERF_RECORD_LOST) lost += perf_records::lost_count(record);
        return true;
    }
    batch.waits.switches.push_back(change);
    return true;
}

uint64_t PerfSwitches::drain(RecordBatch& batch) {
    uint64_t lost = 0;
    for (CpuRing& entry : rings_)
        entry.ring.read([&](auto record) { return decode(record, entry.cpu, batch, lost); });
    if (subjects_.were_replaced(target_)) {
        try {
            subjects_ = perf::Subjects(target_);
            switches_.clear();
            open_switches();
            set_enabled(!target_.paused);
        } catch (const Refusal&) {
            // The cgroup has gone again. The next one of its name gets its turn.
        }
    }
    return lost;
}

}  // namespace sepia::collector::waits
