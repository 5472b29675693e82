#include "collector/import/perf_data/events.h"

#include <fmt/format.h>

#include "collector/processor_trace/trace.h"
#include "common/pmu/generic_events.h"
#include "common/pmu/perf_abi.h"

namespace sepia::collector::perf_data {
namespace {

bool is_generic(const perf_event_attr& attributes) {
    return attributes.type == PERF_TYPE_HARDWARE || attributes.type == PERF_TYPE_HW_CACHE;
}

const pmu::GenericEvent* find_generic(const perf_event_attr& attributes) {
    static const std::vector<pmu::GenericEvent> kEvents = pmu::generic_events();
    const uint64_t config =
        is_generic(attributes) ? attributes.config & perf_abi::kHardwareEventMask : attributes.config;
    const auto found = std::ranges::find_if(kEvents, [&](const pmu::GenericEvent& event) {
        return event.perf_type == attributes.type && event.perf_config == config;
    });
    return found != kEvents.end() ? &*found : nullptr;
}

std::string pmu_of(const perf_event_attr& attributes, const Recording& recording) {
    // On a hybrid CPU, a generic event names its PMU in the upper half.
    const uint64_t upper = attributes.config >> perf_abi::kPmuTypeShift;
    const uint64_t type = !is_generic(attributes) ? attributes.type
                          : upper != 0            ? upper
                                                  : uint64_t{PERF_TYPE_RAW};
    if (const auto named = recording.pmus.find(type); named != recording.pmus.end()) return named->second;
    if (type == PERF_TYPE_SOFTWARE) return "software";
    if (type == PERF_TYPE_TRACEPOINT) return "tracepoint";
    return type == PERF_TYPE_RAW ? "cpu" : fmt::format("pmu{}", type);
}

std::string name_by_code(const perf_event_attr& attributes, const std::string& pmu,
                         const Recording& recording) {
    if (attributes.type == PERF_TYPE_TRACEPOINT) {
        const auto known = recording.tracepoints.find(attributes.config);
        if (known != recording.tracepoints.end()) return known->second.name;
    }
    const pmu::GenericEvent* generic = find_generic(attributes);
    std::string name = generic != nullptr ? generic->name
                       : attributes.type == PERF_TYPE_RAW
                           ? fmt::format("r{:x}", attributes.config)
                           : fmt::format("{}/config={:#x}/", pmu, attributes.config);
    std::string modifiers(attributes.precise_ip, 'p');
    if (attributes.exclude_user != attributes.exclude_kernel)
        modifiers = (attributes.exclude_user ? "k" : "u") + modifiers;
    return modifiers.empty() ? name : name + ":" + modifiers;
}

// "cpu_atom/cycles/P" is "cycles:P" on the atom cores, so that the core types of one event share its name.
std::string without_core_pmu(std::string name, const std::string& pmu) {
    const size_t close = name.rfind('/');
    if (!pmu.starts_with("cpu_") || !name.starts_with(pmu + "/") || close <= pmu.size() + 1) return name;
    const std::string modifiers = name.substr(close + 1);
    name = name.substr(pmu.size() + 1, close - pmu.size() - 1);
    if (!modifiers.empty() && name.find(':') == std::string::npos) name += ':';
    return name + modifiers;
}

bool takes_samples(const perf_event_attr& attributes, const std::string& pmu) {
    const bool is_dummy = attributes.type == PERF_TYPE_SOFTWARE && attributes.config == PERF_COUNT_SW_DUMMY;
    return !is_dummy && pmu != "intel_pt" && pmu != "intel_bts" && pmu != "cs_etm" &&
           !pmu.starts_with("arm_spe");
}

PlannedEvent describe(const RecordedEvent& recorded, const Recording& recording) {
    const perf_event_attr& attributes = recorded.attributes;
    PlannedEvent planned{.group = recorded.leader, .measures_cpu_time = is_clock(attributes)};
    pmu::Event& event = planned.event;
    event.pmu = pmu_of(attributes, recording);
    event.name = recorded.name.empty() ? name_by_code(attributes, event.pmu, recording)
                                       : without_core_pmu(recorded.name, event.pmu);
    const pmu::GenericEvent* generic = find_generic(attributes);
    event.unit = generic != nullptr ? generic->unit : EventUnit::events;
    if (event.pmu == "cpu") event.core_type = "core";
    if (event.pmu.starts_with("cpu_")) event.core_type = event.pmu.substr(4);
    event.perf_type = attributes.type;
    event.perf_config = attributes.config;
    event.user = !attributes.exclude_user;
    event.kernel = !attributes.exclude_kernel;
    event.precise = attributes.precise_ip;
    if (takes_samples(attributes, event.pmu))
        (attributes.freq ? planned.frequency : planned.period) = attributes.sample_period;
    return planned;
}

}  // namespace

std::vector<PlannedEvent> describe_events(const Recording& recording) {
    std::vector<PlannedEvent> events;
    events.reserve(recording.events.size());
    for (const RecordedEvent& recorded : recording.events) events.push_back(describe(recorded, recording));
    if (recording.has_processor_trace) pt::add_trace_events(events);
    return events;
}

bool is_clock(const perf_event_attr& attributes) {
    return attributes.type == PERF_TYPE_SOFTWARE &&
           (attributes.config == PERF_COUNT_SW_CPU_CLOCK || attributes.config == PERF_COUNT_SW_TASK_CLOCK);
}

uint64_t usual_period(const perf_event_attr& attributes) {
    if (!attributes.freq) return attributes.sample_period;
    return is_clock(attributes) && attributes.sample_freq != 0 ? kSecond / attributes.sample_freq : 1;
}

}  // namespace sepia::collector::perf_data
