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

class CoreEvents;

struct ListedEvent {
    std::string name;
    std::string source;  // "generic", "software", "built-in", "perfmon", "sysfs" or "libpfm4".
    std::string description;
    std::vector<std::string> core_types;
};

// A name is looked up among the generic events, the built-in ones, Intel's lists, sysfs and libpfm4. A
// catalog is cheap to construct, and reads none of the rest for a generic name. It belongs to one thread at
// a time.
class Catalog {
public:
    // An empty directory means $SEPIA_PERFMON_DIR.
    explicit Catalog(const std::string& perfmon_directory = "");
    Catalog(Machine machine, std::string perfmon_directory);

    const Machine& machine() const { return machine_; }
    bool has_pmu() const { return !machine_.cores.empty(); }

    // One Event for each PMU that has it. Throws Error with the nearest names, or saying that there is no
    // PMU, or that this CPU lacks the event.
    std::vector<Event> resolve(std::string_view spec) const;

    // Nothing where this core lacks the event.
    std::optional<Event> resolve_on(const CorePmu& core, std::string_view spec) const;

    std::vector<ListedEvent> list() const;
    const CoreEvents& events_of(const CorePmu& core) const;

private:
    struct Sources;

    std::string libpfm_pmu(const CorePmu& core) const;
    std::optional<Event> vendor_event(const CorePmu& core, const EventSpec& spec) const;
    [[noreturn]] void refuse(const EventSpec& spec, std::string_view typed) const;

    Machine machine_;
    std::string perfmon_directory_;
    std::shared_ptr<Sources> sources_;
};

}  // namespace sepia::pmu
