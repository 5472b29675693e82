// What Sepia knows about a kind of core with nothing downloaded: the files under data/models.
#pragma once

#include <string>
#include <vector>

#include "common/pmu/cpu.h"
#include "common/pmu/data_file.h"
#include "common/pmu/definition.h"

namespace sepia::pmu {

class BuiltinCore {
public:
    // The model that names this CPU most exactly, or the generic one.
    BuiltinCore(const CpuModel& cpu, const std::string& core_type);

    const std::string& name() const { return name_; }
    unsigned general_counters() const { return general_counters_; }  // 0 where unknown.

    // The events of one group that gives the whole program's top-down figures, and cannot be sampled.
    const std::vector<std::string>& totals() const { return totals_; }

    // In both, a later entry overrides an earlier one.
    const std::vector<Section>& sections() const { return sections_; }
    const std::vector<Definition>& events() const { return events_; }

    // The general counters that can count this code.
    uint32_t allowed_counters(uint64_t config) const;

private:
    struct Constraint {
        unsigned first_select = 0;
        unsigned last_select = 0;
        std::optional<unsigned> unit_mask;
        uint32_t counters = 0;
    };

    void include(const std::string& model);
    void read_constraints(const Section& section);
    void read_events(const Section& section, const CpuModel& cpu);

    std::string name_;
    unsigned general_counters_ = 0;
    std::vector<std::string> totals_;
    std::vector<Section> sections_;
    std::vector<Constraint> constraints_;  // The first that matches holds.
    std::vector<Definition> events_;
};

// The types of core that the models know this CPU to have. At least one.
std::vector<std::string> core_types(const CpuModel& cpu);

}  // namespace sepia::pmu
