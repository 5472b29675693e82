// What a source of event names knows about one event, and how that becomes register values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/pmu/cpu.h"
#include "common/pmu/event.h"
#include "common/pmu/event_spec.h"

namespace sepia::pmu {

struct Definition {
    std::string name;
    std::string description;
    uint64_t config = 0;  // Laid out as the event select register, which is also perf's raw code.
    uint64_t extra = 0;   // Offcore response, load latency or front-end filter.
    uint32_t general_counters = ~uint32_t{};
};

// Sets one field. Throws Error for a field that this vendor lacks, or a value that does not fit.
void apply_term(const Term& term, const CpuModel& cpu, Definition& definition);

// Nothing where the code has bits that the driver does not take.
std::optional<RegisterEncoding> register_encoding(const Definition& definition, const CpuModel& cpu);

}  // namespace sepia::pmu
