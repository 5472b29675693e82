// Cuts the data of a recording into records, and unpacks the compressed ones. The format is described in
// Linux's tools/perf/Documentation/perf.data-file-format.txt.
#pragma once

#include <memory>

#include "collector/import/perf_data/input.h"
#include "collector/perf_records/record.h"

struct ZSTD_DCtx_s;

namespace sepia::collector::perf_data {

// The kinds of record that perf adds to the kernel's.
enum RecordType : uint32_t {
    kFirstOfPerfsOwn = 64,
    kAttribute = 64,
    kEventType = 65,
    kTracingData = 66,
    kBuildId = 67,
    kFinishedRound = 68,
    kIdIndex = 69,
    kAuxTraceInfo = 70,
    kAuxTrace = 71,
    kEventUpdate = 78,
    kFeature = 80,
    kCompressed = 81,
    kCompressedAligned = 83,
};

// The body of kTracingData is the data that follows the record.
using perf_records::Record;

// No part of a header, and no tracing data, may be larger.
inline constexpr uint64_t kLargestSection = 256 << 20;

class RecordStream {
public:
    // From the input's position, for `size` bytes or else to its end.
    RecordStream(Input input, std::optional<uint64_t> size);

    // Lasts until the next call. Nothing at the end. Throws Error where it unpacks to absurdly much.
    std::optional<Record> next();

    // Why it ended early, as "is truncated at byte 5"; or empty.
    const std::string& problem() const { return problem_; }

    const std::string& name() const { return input_.name(); }
    uint64_t position() const { return input_.position(); }
    uint64_t trace_bytes() const { return trace_bytes_; }  // Of all AUX data.

    // After a kAuxTrace: the first bytes of the data that follows it. The record does not outlast this.
    std::string_view trace_data(uint64_t most);

private:
    std::optional<Record> next_stored();
    std::optional<Record> next_unpacked();
    bool unpack_more();
    std::nullopt_t stop(const char* what);

    struct Free {
        void operator()(ZSTD_DCtx_s* context) const;
    };

    Input input_;
    std::optional<uint64_t> end_;
    uint64_t handed_out_ = 0;  // Of the input, and not yet skipped.
    bool has_ended_ = false;
    std::string problem_;
    uint64_t trace_bytes_ = 0;
    uint64_t trailing_trace_ = 0;  // Of what was handed out.

    // All compressed records are one zstd stream, and a record may begin in one and end in the next.
    std::unique_ptr<ZSTD_DCtx_s, Free> context_;
    std::string_view packed_;
    bool may_hold_more_ = false;
    std::string unpacked_;
    size_t unpacked_start_ = 0;
    size_t unpacked_end_ = 0;
    uint64_t allowance_;  // What may still be unpacked.
};

}  // namespace sepia::collector::perf_data
