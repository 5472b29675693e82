#include "features/processor_trace/collecting/aux_buffer.h"

#include "collector/backends/perf/attributes.h"
#include "collector/backends/perf/decoder.h"
#include "collector/backends/perf/refusals.h"
#include "collector/perf_records/side_records.h"

namespace sepia::collector::pt {
namespace {

constexpr uint32_t kPageBytes = 4096;
constexpr uint32_t kRecordRingBytes = 128 << 10;  // Each switch of threads takes up to 144 bytes of it.

// The buffer belongs to an event of our own that is never turned on. One on the target would hang up when its
// thread exits.
os::Descriptor open_owner(const TracePmu& pmu, int cpu, uint32_t size) {
    perf_event_attr attributes = pmu.attributes();
    attributes.wakeup_watermark = kRecordRingBytes / 4;
    attributes.aux_watermark = size / 4;
    os::Descriptor owner = perf::open_event(attributes, 0, cpu);
    if (!owner) throw perf::refusal_for(errno, {.event = {.name = kPmu, .kernel = false}});
    return owner;
}

}  // namespace

AuxBuffer::AuxBuffer(const TracePmu& pmu, int cpu, uint32_t size)
    : cpu_(cpu), ring_(open_owner(pmu, cpu, size), kRecordRingBytes) {
    if (!ring_) return;
    perf_event_mmap_page& control = ring_.control_page();
    control.aux_offset = kPageBytes + kRecordRingBytes;
    control.aux_size = size;
    // Mapped for writing, it is not overwritten before it has been read.
    memory_ = {ring_.descriptor(), size, PROT_READ | PROT_WRITE, MAP_SHARED, kPageBytes + kRecordRingBytes};
}

bool AuxBuffer::drain(Trace& trace, Losses& losses) {
    bool ran_full = false;
    ring_.read([&](std::span<const std::byte> bytes) {
        const perf_records::Record record = perf_records::record_in(bytes);
        const auto [pid, tid] = perf::kCommonLayout.thread_of(record);
        const Turn turn{perf::kCommonLayout.time_of(record), pid, tid};
        if (record.type == PERF_RECORD_AUX) {
            ran_full |= trace.streams[cpu_].add_announcement(record.body, turn);
        } else if (record.type == PERF_RECORD_SWITCH) {
            trace.streams[cpu_].turns.push_back(turn);
        } else if (record.type == PERF_RECORD_LOST) {
            losses.task_records += perf_records::lost_count(record);
            ran_full = true;  // One of them may have said so.
        }
        return true;
    });

    perf_event_mmap_page& control = ring_.control_page();
    const std::string_view data(reinterpret_cast<const char*>(memory_.data()), memory_.size());
    const uint64_t head = std::atomic_ref(control.aux_head).load(std::memory_order_acquire);
    for (uint64_t tail = control.aux_tail; tail < head;) {
        const std::string_view packets = data.substr(tail & (data.size() - 1), head - tail);
        trace.add(cpu_, tail, packets);
        tail += packets.size();
    }
    std::atomic_ref(control.aux_tail).store(head, std::memory_order_release);
    return ran_full;
}

}  // namespace sepia::collector::pt
