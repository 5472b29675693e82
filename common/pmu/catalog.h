// Turns the name of an event into its encodings for this machine.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/pmu/event.h"
#include "common/pmu/event_spec.h"
#include "common/pmu/machine.h"

namespace sepia::pmu {

// Cheap to construct: a source of names is read only when those before it lack an event. It belongs to one
// thread at a time.
class Catalog {
public:
    explicit Catalog(std::string perfmon_directory = "");
    Catalog(Machine machine, std::string perfmon_directory);

    const Machine& machine() const { return machine_; }
    bool has_pmu() const { return !machine_.cores.empty(); }

    // One Event for each PMU that has it. Throws Error with the nearest names, or saying that there is no
    // PMU, or that this CPU lacks the event.
    std::vector<Event> resolve(std::string_view spec) const;

private:
    Machine machine_;
    std::string perfmon_directory_;
};

}  // namespace sepia::pmu
