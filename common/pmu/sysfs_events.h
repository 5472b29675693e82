// The events that the kernel lists under a PMU's directory in sysfs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/pmu/event.h"
#include "common/pmu/event_spec.h"

namespace sepia::pmu {

// Leaves out those whose counts would need a scale to be right.
std::vector<std::string> sysfs_event_names(const std::string& pmu_path);

std::optional<std::vector<Term>> sysfs_event_terms(const std::string& pmu_path, const std::string& name);

// An event of a PMU other than the cores', such as ibs_op or msr, by the kernel's format files. Nothing where
// the PMU does not list its name. Throws Error.
std::optional<Event> sysfs_event(const std::string& pmu_directory, const EventSpec& spec);

}  // namespace sepia::pmu
