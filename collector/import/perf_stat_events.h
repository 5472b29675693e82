// What perf stat's lines leave unsaid about their events: which were in one group, and on which type of core.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "collector/import/perf_stat_lines.h"
#include "common/pmu/cpu.h"
#include "common/result/rows.h"

namespace sepia::collector {

// `lines` are of one place and interval. Gives each a group, numbered from 0.
std::vector<uint32_t> infer_groups(std::span<const StatLine* const> lines);

// With its name, PMU and modifiers.
result::Event describe_stat_event(const StatLine& line);

// Returns the names of the events that a hybrid CPU's core types may have been added up in.
std::vector<std::string> assign_core_types(std::vector<result::Event>& events,
                                           const std::optional<pmu::CpuModel>& cpu);

}  // namespace sepia::collector
