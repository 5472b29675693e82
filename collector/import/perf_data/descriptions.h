// Reads the parts of a recording that describe it. A file has them in its header, and a pipe among its
// records.
#pragma once

#include "collector/import/perf_data/record_stream.h"
#include "collector/import/perf_data/recording.h"
#include "common/pmu/cpu.h"

namespace sepia::collector::perf_data {

// Damage in any of these costs just what it hides.

// `attributes` is a perf_event_attr of any version, and `ids` those of its counters.
void add_event(std::string_view attributes, std::string_view ids, Recording& recording);

bool is_useful_feature(uint64_t feature);
void add_feature(uint64_t feature, std::string_view bytes, Recording& recording);

// Takes any of perf's own records but kAttribute.
void add_description(const Record& record, Recording& recording);

// Takes the mapping of the kernel or of one of its modules.
void add_kernel_mapping(uint64_t start, uint64_t length, uint64_t offset, std::string_view path,
                        const std::string& build_id, Recording& recording);

std::optional<pmu::CpuModel> cpu_model_of(const Recording& recording);

using perf_records::text_in;

}  // namespace sepia::collector::perf_data
