#include "common/pmu/catalog.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/pmu/definition.h"
#include "common/pmu/generic_events.h"
#include "common/text/nearest.h"
#include "common/text/split.h"

namespace sepia::pmu {
namespace {

std::optional<Definition> raw_definition(std::string_view name) {
    if (name.empty()) return Definition{};
    if (!name.starts_with('r')) return std::nullopt;
    const auto code = text::parse_integer<uint64_t>(name.substr(name.starts_with("r0x") ? 3 : 1), 16);
    if (!code) return std::nullopt;
    return Definition{.name = std::string(name), .config = *code};
}

Event blank_event(const CorePmu& core) {
    return {.unit = "events", .pmu = core.name, .core_type = core.core_type, .cpus = core.cpus};
}

Event native_event(Definition definition, const EventSpec& spec, const CorePmu& core, const CpuModel& cpu) {
    for (const Term& term : spec.terms) apply_term(term, cpu, definition);
    Event event = blank_event(core);
    event.name = definition.name;
    if (definition.config == (cpu.is_amd() ? 0x76 : 0x3c)) event.unit = "cycles";
    event.perf_type = core.perf_type;
    event.perf_config = definition.config;
    event.perf_config1 = definition.extra;
    event.registers = register_encoding(definition, cpu);
    return event;
}

std::optional<Event> generic_event(const GenericEvent& generic, const EventSpec& spec, const CorePmu& core,
                                   const Machine& machine) {
    const auto code = native_code(generic, machine.model);
    if (!spec.terms.empty()) {
        if (!code) return std::nullopt;
        return native_event({.name = generic.name, .config = *code}, spec, core, machine.model);
    }
    if (!code && generic.perf_type == PERF_TYPE_HARDWARE) {
        const std::string listed = fmt::format("{}/{}/events/", machine.pmu_directory, core.name);
        const bool has_alias = !generic.alias.empty() && os::exists(listed + generic.alias);
        if (!has_alias && !os::exists(listed + generic.name)) return std::nullopt;
    }
    Event event = blank_event(core);
    event.name = generic.name;
    event.unit = generic.unit;
    event.perf_type = generic.perf_type;
    event.perf_config = generic.perf_config;
    if (core.is_hybrid()) event.perf_config |= uint64_t{core.perf_type} << PERF_PMU_TYPE_SHIFT;
    if (code) event.registers = register_encoding({.config = *code}, machine.model);
    return event;
}

void apply_modifiers(const EventSpec& spec, std::string_view typed, Event& event) {
    event.user = spec.user || !spec.kernel;
    event.kernel = spec.kernel || !spec.user;
    event.kernel_required = spec.kernel;
    event.precise = spec.precise;
    if (!spec.label.empty()) {
        event.name = spec.label;
    } else if (!spec.pmu.empty() || !spec.terms.empty()) {
        event.name = text::trim(typed);
    } else if (!spec.modifiers().empty()) {
        event.name += ":" + spec.modifiers();
    }
}

[[noreturn]] void refuse_unknown(const EventSpec& spec, std::string_view typed) {
    std::vector<std::string> names;
    for (const GenericEvent& generic : generic_events()) names.push_back(generic.name);
    const auto close = text::nearest(spec.name, names);
    throw Error(fmt::format("unknown event '{}'.{} 'sepia events' lists those that this CPU has.", typed,
                            close.empty() ? "" : fmt::format(" Did you mean {}?", text::join(close, ", "))));
}

}  // namespace

Catalog::Catalog(std::string perfmon_directory) : Catalog(this_machine(), std::move(perfmon_directory)) {}

Catalog::Catalog(Machine machine, std::string perfmon_directory)
    : machine_(std::move(machine)), perfmon_directory_(std::move(perfmon_directory)) {}

std::vector<Event> Catalog::resolve(std::string_view typed) const {
    const EventSpec spec = parse_event_spec(typed);
    if (!spec.other_modifiers.empty()) {
        throw Error(fmt::format("the modifier '{}' of '{}' is not supported. Use u, k or p.",
                                spec.other_modifiers.front(), typed));
    }
    const auto generic = find_generic_event(spec.name);
    const auto raw = raw_definition(spec.name);
    if (!generic && !raw) refuse_unknown(spec, typed);

    std::vector<Event> events;
    if (generic && generic->perf_type == PERF_TYPE_SOFTWARE) {
        events.push_back({.name = generic->name,
                          .unit = generic->unit,
                          .pmu = "software",
                          .perf_type = PERF_TYPE_SOFTWARE,
                          .perf_config = generic->perf_config});
    } else if (!has_pmu()) {
        throw Error(fmt::format("cannot count '{}': {}. Software events such as cpu-clock still work.", typed,
                                no_pmu_explanation()));
    } else {
        for (const CorePmu& core : machine_.cores) {
            if (!spec.pmu.empty() && spec.pmu != "cpu" && spec.pmu != core.name) continue;
            auto event = generic ? generic_event(*generic, spec, core, machine_)
                                 : native_event(*raw, spec, core, machine_.model);
            if (event) events.push_back(std::move(*event));
        }
    }
    if (events.empty()) {
        throw Error(fmt::format("this CPU ({}) lacks the event '{}'. 'sepia events' lists those that it has.",
                                machine_.model.text(), typed));
    }
    for (Event& event : events) apply_modifiers(spec, typed, event);
    return events;
}

}  // namespace sepia::pmu
