// Gathers the Intel PT trace of a recording, with the records that say whose it is.
#pragma once

#include <memory>

#include "collector/import/perf_data/recording.h"
#include "collector/processor_trace/trace.h"

namespace sepia::collector::perf_data {

class TraceRecords {
public:
    explicit TraceRecords(uint64_t limit) : limit_(limit) {}

    // Takes the body of a PERF_RECORD_AUXTRACE_INFO. Any kind of trace but Intel PT is passed over.
    void describe(std::string_view body, Recording& recording);

    // How much of a PERF_RECORD_AUXTRACE's data is of use.
    uint64_t room() const { return trace_ ? trace_->limit - trace_->bytes : 0; }
    void add_data(std::string_view body, std::string_view data);

    // Any record of the kernel's.
    void see(const perf_records::Record& record, const Recording& recording);

    // Null where there is none.
    std::shared_ptr<pt::Trace> take() { return std::move(trace_); }

private:
    // perf_event_mmap_page's formula for the time.
    struct Conversion {
        uint64_t shift = 0;
        uint64_t multiplier = 0;
        uint64_t zero = 0;
    };

    uint64_t limit_;
    std::shared_ptr<pt::Trace> trace_;
    std::optional<Conversion> conversion_;
};

}  // namespace sepia::collector::perf_data
