// What `report heap` says of memory over time, and of the gap between the heap and the resident size.
#pragma once

#include "analyzer/render/report.h"
#include "analyzer/reports/request.h"
#include "features/heap/memory_levels.h"

namespace sepia::features {

// With a warning where the heap and the mappings explain little of it.
void add_resident_facts(const MemoryLevels& all, analyzer::TimeRange time, analyzer::Section& section);

analyzer::Section levels_section(const MemoryLevels& all, const analyzer::Request& request);

}  // namespace sepia::features
