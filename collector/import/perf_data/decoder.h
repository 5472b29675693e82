// Turns the kernel's records in a recording, taken in order of time, into those that every backend yields.
#pragma once

#include "collector/import/perf_data/time_order.h"
#include "collector/import/perf_data/tracepoint_labels.h"
#include "collector/records/records.h"

namespace sepia::collector::perf_data {

// The samples that need a word in the summary.
struct NotableSamples {
    uint64_t unreadable = 0;
    uint64_t of_other_systems = 0;
    uint64_t idle = 0;  // Of a clock.
};

class Decoder {
public:
    // It adds to the recording what its records say about the kernel's code and about cgroups.
    explicit Decoder(Recording& recording) : recording_(recording) {}

    // Whether decode() has a use for the type.
    static bool wants(uint32_t type);

    void decode(HeldRecord held, RecordBatch& batch);

    // After the last record.
    void finish(RecordBatch& batch);

    NotableSamples& notable() { return notable_; }

private:
    // One thread's samples in one visit to the kernel.
    struct Waiting {
        uint64_t cookie = 0;
        std::vector<HeldRecord> samples;
    };

    struct Fields {
        perf_records::SampleHead head;
        perf_records::SampleTail tail;
    };

    bool parse(const HeldRecord& record, Fields& fields) const;
    void decode_sample(HeldRecord record, RecordBatch& batch);
    void add_sample(const HeldRecord& record, const Fields& fields, std::string_view deferred_chain,
                    RecordBatch& batch);
    void add_readings(SampleRecord sample, const perf_records::Readings& readings, bool is_by_thread,
                      RecordBatch& batch);
    void end_wait(uint32_t tid, std::string_view chain, RecordBatch& batch);
    void decode_task(const perf_records::Record& record, Nanoseconds time, RecordBatch& batch);
    void decode_loss(const perf_records::Record& record, Nanoseconds time, RecordBatch& batch);
    void decode_kernel_symbol(const perf_records::Record& record);

    Recording& recording_;
    NotableSamples notable_;
    TracepointLabels tracepoint_labels_;
    std::map<std::pair<uint64_t, uint32_t>, uint64_t> last_readings_;  // By counter and thread.
    std::map<uint32_t, Waiting> waiting_;                              // By thread.
    std::unordered_map<uint64_t, uint32_t> thread_of_cookie_;
    size_t waiting_bytes_ = 0;
    uint64_t lost_in_rings_ = 0;
    uint64_t lost_by_counters_ = 0;
};

}  // namespace sepia::collector::perf_data
