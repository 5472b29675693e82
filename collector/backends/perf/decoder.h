// Turns the kernel's perf records, as perf_event_open(2) lays them out, into ours.
#pragma once

#include <linux/perf_event.h>

#include <span>
#include <unordered_map>

#include "collector/records/records.h"

namespace sepia::collector::perf {

// With these alone, a record's event and time can be found before its event is known.
inline constexpr uint64_t kFieldsOfEveryRecord =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;

class Decoder {
public:
    // `event` is the index that its samples get.
    void add_event(uint64_t id, uint16_t event, const perf_event_attr& attributes);

    // False, with the batch as it was, for a record after the batch's horizon. A malformed record, and those
    // that the kernel says it dropped, are added to `lost`.
    bool decode(std::span<const std::byte> record, RecordBatch& batch, uint64_t& lost) const;

    struct Glance {
        uint16_t event = 0;
        uint32_t pid = 0;
        uint32_t tid = 0;
        Nanoseconds time = 0;
        uint64_t period = 0;
        std::span<const std::byte> payload;  // A tracepoint's record, or a data address.
    };
    // Without copying anything. Nothing for a record that is no sound sample.
    std::optional<Glance> glance(std::span<const std::byte> record) const;

    // Without decoding it. Nothing for a record that is no sample.
    static std::optional<uint32_t> sampled_pid(std::span<const std::byte> record);
    static Nanoseconds sampled_time(std::span<const std::byte> sample);

private:
    struct Format {
        uint16_t event = 0;
        uint64_t fields = 0;
        uint64_t period = 0;
    };

    std::unordered_map<uint64_t, Format> formats_;
};

}  // namespace sepia::collector::perf
