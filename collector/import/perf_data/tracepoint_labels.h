// Gives the samples of a recorded tracepoint their fields as labels, as a collection does.
#pragma once

#include "collector/import/perf_data/recording.h"
#include "collector/records/records.h"
#include "common/trace/field_labels.h"

namespace sepia::collector::perf_data {

class TracepointLabels {
public:
    // `raw` is the sample's PERF_SAMPLE_RAW. Other kinds of event get no labels.
    void add(const Recording& recording, std::string_view raw, SampleRecord& sample, RecordBatch& batch);

private:
    std::map<uint16_t, std::optional<trace::FieldLabels>> by_event_;
    std::vector<SampleLabel> labels_;
};

}  // namespace sepia::collector::perf_data
