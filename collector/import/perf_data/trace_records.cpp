#include "collector/import/perf_data/trace_records.h"

#include "collector/import/perf_data/descriptions.h"
#include "collector/import/perf_data/stamp.h"

namespace sepia::collector::perf_data {
namespace {

constexpr uint32_t kIntelPt = 1;

// The words that perf stores of the PMU. Older versions end sooner, and the rest is then 0.
enum InfoWord : uint8_t {
    kPmuType = 0,
    kTimeShift = 1,
    kTimeMultiplier = 2,
    kTimeZero = 3,
    kHasTimeZero = 4,
    kIsByCpu = 9,
    kTscTicks = 12,
    kCrystalTicks = 13,
    kNominalRatio = 15,
};

struct DataHeader {
    uint64_t size;
    uint64_t offset;
    uint64_t reference;  // The whole time stamp counter, when perf read the data.
    uint32_t index;
    uint32_t tid;
    uint32_t cpu;
};

bool tells_who_runs(uint32_t type) {
    return type == PERF_RECORD_AUX || type == PERF_RECORD_ITRACE_START || type == PERF_RECORD_SWITCH ||
           type == PERF_RECORD_SWITCH_CPU_WIDE || type == PERF_RECORD_EXIT;
}

std::optional<uint32_t> cpu_in_trailer(const perf_records::Record& record,
                                       const perf_records::Layout& layout) {
    if (!layout.has(PERF_SAMPLE_CPU)) return std::nullopt;
    const size_t from_end = perf_records::kWord * (layout.has(PERF_SAMPLE_IDENTIFIER) ? 2 : 1);
    return perf_records::value_at<uint32_t>(record.body, record.body.size() - from_end);
}

}  // namespace

void TraceRecords::describe(std::string_view body, Recording& recording) {
    if (trace_ || perf_records::value_at<uint32_t>(body, 0) != kIntelPt) return;
    const auto word = [body](InfoWord index) {
        return perf_records::value_at<uint64_t>(body, (index + 1) * perf_records::kWord);
    };
    const auto event = std::ranges::find(recording.events, word(kPmuType),
                                         [](const RecordedEvent& one) { return one.attributes.type; });
    if (event == recording.events.end()) return;
    recording.has_processor_trace = true;
    trace_ =
        std::make_shared<pt::Trace>(pt::Trace{.cpu = cpu_model_of(recording).value_or(pmu::CpuModel{}),
                                              .config = event->attributes.config,
                                              .tsc_ticks = static_cast<uint32_t>(word(kTscTicks)),
                                              .crystal_ticks = static_cast<uint32_t>(word(kCrystalTicks)),
                                              .nominal_ratio = static_cast<uint8_t>(word(kNominalRatio)),
                                              .is_by_cpu = word(kIsByCpu) != 0,
                                              .limit = limit_});
    if (word(kHasTimeZero) != 0 && word(kTimeShift) <= 32)
        conversion_ = {word(kTimeShift), word(kTimeMultiplier), word(kTimeZero)};
}

void TraceRecords::add_data(std::string_view body, std::string_view data) {
    if (!trace_) return;
    const auto header = symbols::ByteReader(body).read<DataHeader>();
    if (const auto conversion = std::exchange(conversion_, std::nullopt)) {
        for (const uint64_t step : {0, 1}) {
            const uint64_t steps = (header.reference >> conversion->shift) + step;
            trace_->clock.add_reading(steps << conversion->shift,
                                      conversion->zero + steps * conversion->multiplier);
        }
    }
    const uint32_t stream = trace_->is_by_cpu ? header.cpu : header.tid;
    if (header.size > std::min(room(), kLargestSection))
        trace_->was_cut = trace_->streams[stream].was_cut = true;
    trace_->add(stream, header.offset, data);
}

void TraceRecords::see(const perf_records::Record& record, const Recording& recording) {
    if (!trace_ || !tells_who_runs(record.type)) return;
    const auto stamp = stamp_of(record, recording);
    if (!stamp) return;
    const perf_records::Layout& layout = recording.events[stamp->counter.event].layout;
    const auto [pid, tid] = layout.thread_of(record);
    const auto cpu = stamp->counter.cpu ? stamp->counter.cpu : cpu_in_trailer(record, layout);
    // A thread that has exited has no id any more when it leaves its CPU.
    if ((trace_->is_by_cpu && !cpu) || (tid == UINT32_MAX && record.type != PERF_RECORD_AUX)) return;
    pt::Stream& stream = trace_->streams[trace_->is_by_cpu ? cpu.value_or(0) : tid];
    const pt::Turn turn{stamp->time, pid, tid};
    if (record.type == PERF_RECORD_AUX) {
        stream.add_announcement(record.body, turn);
    } else {
        stream.turns.push_back(turn);
    }
}

}  // namespace sepia::collector::perf_data
