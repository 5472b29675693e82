// Feeds made-up records to ledgers, and reads back the parts that they wrote.
#pragma once

#include <string>
#include <vector>

#include "collector/pipeline/recorder.h"
#include "collector/pipeline/resolver.h"
#include "common/os/temporary_directory.h"

namespace sepia::test {

class Collected {
public:
    static constexpr uint32_t kPid = 5'000'000;  // Above any real one.

    Collected(const std::vector<collector::OpenLedger>& ledgers,
              std::vector<collector::PlannedEvent> events = {}, uint64_t trace_limit = 0)
        : events_(with_clock(std::move(events))),
          resolver_({.events = events_, .trace_limit = trace_limit}, ledgers) {}

    template <class Change>
    void task(uint64_t microseconds, Change change) {
        batch.tasks.push_back({microseconds * kMicrosecond, kPid, kPid, std::move(change)});
    }

    void sample(uint64_t microseconds, RuntimeAddress address = 0x1234) {
        batch.samples.push_back({.time = microseconds * kMicrosecond,
                                 .period = 1000,
                                 .address = address,
                                 .pid = kPid,
                                 .tid = kPid});
    }

    result::Part end_part(uint64_t microseconds) {
        batch.horizon = microseconds * kMicrosecond;
        batch.part_end.emplace();
        resolver_.resolve(batch);
        batch.clear();
        const std::string path = directory_ / (std::to_string(microseconds) + ".db");
        collector::Recorder recorder(path, {}, events_, {});
        recorder.commit(resolver_.take_increment());
        recorder.finish();
        return result::read_part(path);
    }

    collector::RecordBatch batch;

private:
    static std::vector<collector::PlannedEvent> with_clock(std::vector<collector::PlannedEvent> events) {
        events.insert(events.begin(), {.event = {.name = "cpu-clock", .unit = EventUnit::nanoseconds},
                                       .period = 1000,
                                       .measures_cpu_time = true});
        return events;
    }

    os::TemporaryDirectory directory_;
    std::vector<collector::PlannedEvent> events_;
    collector::Resolver resolver_;
};

// The values of a set of labels, outermost first: "/outer/inner".
inline std::string path_of(const result::Part& part, result::LabelId id) {
    return id == result::kNoLabel ? ""
                                  : path_of(part, part.labels.at(id).outer) + "/" + part.labels[id].value;
}

inline std::vector<result::Sample> samples_of(const result::Part& part) {
    std::vector<result::Sample> all;
    result::for_each_sample_chunk(
        part, [&](std::span<const result::Sample> more) { all.insert(all.end(), more.begin(), more.end()); });
    return all;
}

}  // namespace sepia::test
