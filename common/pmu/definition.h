// What a source of event names knows about one event, and how that becomes register values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/pmu/cpu.h"
#include "common/pmu/event.h"
#include "common/pmu/event_spec.h"

namespace sepia::pmu {

inline constexpr uint64_t kCyclesSampleAfter = 2'000'000;

struct Definition {
    std::string name;
    std::string description;
    uint64_t config = 0;  // Laid out as the event select register, which is also perf's raw code.
    uint64_t extra = 0;   // Offcore response, load latency or front-end filter.
    uint32_t general_counters = ~uint32_t{};
    uint64_t sample_after = kCyclesSampleAfter;  // A period that suits it, on the scale of Intel's lists.
    bool alone = false;                          // It takes the general counters for itself.
};

// Intel's lists and libpfm4 give an event of a fixed counter a code of its own. This is the code that Linux
// takes, which also suits the general counters.
uint64_t general_code(uint64_t config, std::string_view name);

// Sets one field. Throws Error for a field that this vendor lacks, or a value that does not fit.
void apply_term(const Term& term, const CpuModel& cpu, Definition& definition);

// Nothing where the code has bits that the driver does not take.
std::optional<RegisterEncoding> register_encoding(const Definition& definition, const CpuModel& cpu);

}  // namespace sepia::pmu
