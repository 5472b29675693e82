// Reads a recording of `perf record` as the batches that a backend would have yielded. It opens no file of
// the recorded programs, and its memory does not grow with the number of samples.
#pragma once

#include "collector/import/perf_data/decoder.h"
#include "collector/import/perf_data/header.h"
#include "collector/import/perf_data/record_stream.h"
#include "collector/import/perf_data/trace_records.h"

namespace sepia::collector::perf_data {

class Reader {
public:
    static constexpr size_t kMostHeldBytes = 256 << 20;

    // A file, "-" for standard input, or the directory of `perf record --threads`.
    static std::vector<Input> open(const std::string& path);

    // The first input has the header, and any others just records. Reads up to the first sample, so that the
    // events are known. Throws Error where nothing can be imported.
    explicit Reader(std::vector<Input> inputs, size_t most_held_bytes = kMostHeldBytes,
                    uint64_t trace_limit = pt::kDefaultLimit);
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;

    const Recording& recording() const { return recording_; }

    // The time of the first record that has one.
    Nanoseconds start() const { return start_; }

    // Replaces the batch's contents with the next records, which it owns. A sample's event is an index of the
    // recording's. The last batch has the notes. False, with an empty batch, after that.
    bool read(RecordBatch& batch);

    // After the last batch: warnings of what is wrong with the input.
    const Notes& damage() const { return damage_; }

    // For showing progress. The size is 0 where it is not known.
    uint64_t position() const;
    uint64_t size() const { return size_; }

private:
    struct Source {
        RecordStream stream;
        Nanoseconds latest = 0;
        bool has_ended = false;
    };

    bool read_record();
    void add_attribute(std::string_view body);
    void hold(const Record& record, Source& source);
    void check_events() const;
    void conclude(RecordBatch& batch);

    std::string name_;
    Recording recording_;
    Header header_;
    std::vector<Source> sources_;
    uint64_t size_ = 0;
    TimeOrder order_;
    TraceRecords trace_;
    Decoder decoder_{recording_};
    bool has_samples_ = false;
    bool lacks_times_ = false;
    bool has_concluded_ = false;
    Nanoseconds start_ = 0;
    Nanoseconds horizon_ = 0;
    Notes damage_;
};

}  // namespace sepia::collector::perf_data
