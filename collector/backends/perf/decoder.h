// Turns the records in the rings of Sepia's own perf events into those that every backend yields.
#pragma once

#include <span>
#include <unordered_map>

#include "collector/perf_records/layout.h"
#include "collector/records/records.h"

namespace sepia::collector::perf {

// With these alone, a record's event, thread and time can be found before its event is known.
inline constexpr uint64_t kFieldsOfEveryRecord =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
inline constexpr perf_records::Layout kCommonLayout(kFieldsOfEveryRecord | PERF_SAMPLE_IP);

// It points into its record.
struct ParsedSample {
    const perf_records::Layout* layout = nullptr;
    uint16_t event = 0;
    unsigned cpu_mode = PERF_RECORD_MISC_USER;
    perf_records::SampleHead head;
    perf_records::SampleTail tail;
};

class Decoder {
public:
    // `event` is the index that its samples get.
    void add_event(uint64_t id, uint16_t event, const perf_event_attr& attributes);

    // False, with the batch as it was, for a record after the batch's horizon. A malformed record, and those
    // that the kernel says it dropped, are added to `lost`.
    bool decode(std::span<const std::byte> bytes, RecordBatch& batch, uint64_t& lost) const;

    // The same in two steps, for a caller that keeps only some. False for a record that is no sound sample.
    bool parse_sample(std::span<const std::byte> bytes, ParsedSample& sample) const;
    static void add_sample(const ParsedSample& sample, RecordBatch& batch);

private:
    struct Format {
        perf_records::Layout layout;
        uint64_t period = 0;
        uint16_t event = 0;
    };

    const Format* format_of(const perf_records::Record& sample) const;

    std::unordered_map<uint64_t, Format> formats_;
};

}  // namespace sepia::collector::perf
