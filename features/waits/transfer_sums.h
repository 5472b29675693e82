// Adds up reads and writes by thread and target, so that a million calls make a few rows.
#pragma once

#include <map>
#include <tuple>

#include "common/result/latency.h"
#include "features/waits/wait_labels.h"

namespace sepia::collector::waits {

class TransferSums {
public:
    TransferSums(LedgerContext& context, WaitLabels& labels) : context_(context), labels_(labels) {}

    // They come in order of time.
    void add(const TransferRecord& record, result::ThreadId thread) {
        review(record.time);
        if (sums_.empty()) since_ = record.time;
        const result::LabelId tasks = context_.labels_of(record.tid);
        result::Transfers& sum = sums_[{record.target, thread, tasks}];
        if (sum.calls++ == 0) {
            sum.microseconds = context_.timeline().microseconds(record.time);
            sum.thread = thread;
            sum.labels = labels_.of_target(labels_.target_numbered(record.target), tasks);
        }
        sum.time += record.length;
        (record.is_write ? sum.written_bytes : sum.read_bytes) += record.bytes;
    }

    // The window doubles as rows pile up.
    void review(Nanoseconds now) {
        if (now > since_ + (kFirstWindow << std::min(written_ / kRowsPerDoubling, kMostDoublings))) flush();
    }

    void end_part() {
        flush();
        written_ = 0;
    }

private:
    static constexpr Nanoseconds kFirstWindow = 100 * kMillisecond;
    static constexpr uint64_t kRowsPerDoubling = 50'000;
    static constexpr uint64_t kMostDoublings = 10;

    void flush() {
        for (const auto& [key, sum] : sums_) context_.rows().append(sum);
        written_ += sums_.size();
        sums_.clear();
    }

    LedgerContext& context_;
    WaitLabels& labels_;
    std::map<std::tuple<TargetId, result::ThreadId, result::LabelId>, result::Transfers> sums_;
    Nanoseconds since_ = 0;
    uint64_t written_ = 0;
};

}  // namespace sepia::collector::waits
