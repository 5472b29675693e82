#include "common/pmu/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/pmu/core_events.h"
#include "common/pmu/generic_events.h"
#include "common/pmu/libpfm.h"
#include "common/pmu/perf_abi.h"
#include "common/pmu/sysfs_events.h"
#include "common/text/nearest.h"
#include "common/text/split.h"

namespace sepia::pmu {
namespace {

bool names_a_core(const EventSpec& spec) {
    return spec.pmu.empty() || spec.pmu == "cpu" || spec.pmu.starts_with("cpu_");
}

std::string path_of(const CorePmu& core, const Machine& machine) {
    return machine.pmu_directory + "/" + core.name;
}

// Linux has a code for the hardware events that it lists. Of a cache event it tells only on opening it.
bool has_generic(const GenericEvent& generic, const CorePmu& core, const Machine& machine) {
    if (generic.perf_type != PERF_TYPE_HARDWARE || native_code(generic, machine.model)) return true;
    const std::string listed = path_of(core, machine) + "/events/";
    return os::exists(listed + generic.name) ||
           (!generic.alias.empty() && os::exists(listed + generic.alias));
}

Event generic_event(const GenericEvent& generic, const CorePmu& core, const CpuModel& cpu) {
    Event event{generic.name, generic.unit,      core.name,          core.core_type,
                core.cpus,    generic.perf_type, generic.perf_config};
    if (core.is_hybrid()) event.perf_config |= uint64_t{core.perf_type} << perf_abi::kPmuTypeShift;
    if (const auto code = native_code(generic, cpu))
        event.registers = register_encoding({.config = *code}, cpu);
    return event;
}

Event native_event(const Definition& definition, const CorePmu& core, const CpuModel& cpu) {
    return {.name = definition.name,
            .unit = definition.config == (cpu.is_amd() ? 0x76 : 0x3c) ? EventUnit::cycles : EventUnit::events,
            .pmu = core.name,
            .core_type = core.core_type,
            .cpus = core.cpus,
            .perf_type = core.perf_type,
            .perf_config = definition.config,
            .perf_config1 = definition.extra,
            .registers = register_encoding(definition, cpu),
            .alone = definition.alone};
}

Event with_modifiers(Event event, const EventSpec& spec, std::string_view typed) {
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
    return event;
}

}  // namespace

struct Catalog::Sources {
    std::map<std::string, CoreEvents> by_core_type;
    std::optional<Libpfm> loaded_libpfm;

    const Libpfm& libpfm() { return loaded_libpfm ? *loaded_libpfm : loaded_libpfm.emplace(); }
};

Catalog::Catalog(const std::string& directory) : Catalog(this_machine(), perfmon_directory(directory)) {}

Catalog::Catalog(Machine machine, std::string directory)
    : machine_(std::move(machine)),
      perfmon_directory_(std::move(directory)),
      sources_(std::make_shared<Sources>()) {}

const CoreEvents& Catalog::events_of(const CorePmu& core) const {
    return sources_->by_core_type
        .try_emplace(core.core_type, machine_.model, core.core_type, perfmon_directory_)
        .first->second;
}

std::string Catalog::libpfm_pmu(const CorePmu& core) const {
    if (machine_.model.text() != this_cpu_model().text()) return "";
    return sources_->libpfm().detected_pmu(core.core_type, core.is_hybrid());
}

std::optional<Event> Catalog::vendor_event(const CorePmu& core, const EventSpec& spec) const {
    const CoreEvents& known = events_of(core);
    std::vector<Term> terms;
    std::optional<Definition> definition = known.find(spec.name);
    if (!definition) {
        if (auto listed = sysfs_event_terms(path_of(core, machine_), spec.name)) {
            definition = Definition{.name = spec.name};
            terms = std::move(*listed);
        } else if (const std::string pmu = libpfm_pmu(core); !pmu.empty()) {
            definition = sources_->libpfm().find(pmu, spec.name);
        }
    }
    if (!definition) return std::nullopt;

    terms.insert(terms.end(), spec.terms.begin(), spec.terms.end());
    for (const Term& term : terms) apply_term(term, machine_.model, *definition);
    // For the events with a second register, Linux has been stricter than Intel's lists.
    const uint32_t allowed =
        definition->general_counters & known.builtin().allowed_counters(definition->config);
    if ((definition->general_counters == ~uint32_t{} || definition->extra != 0) && allowed != 0)
        definition->general_counters = allowed;
    return native_event(*definition, core, machine_.model);
}

std::optional<Event> Catalog::resolve_on(const CorePmu& core, std::string_view typed) const {
    const EventSpec spec = parse_event_spec(typed);
    if (!spec.pmu.empty() && spec.pmu != "cpu" && spec.pmu != core.name) return std::nullopt;
    const auto generic = spec.terms.empty() ? find_generic_event(spec.name) : std::nullopt;
    if (generic && !has_generic(*generic, core, machine_)) return std::nullopt;

    // A cache event goes by its own code where that is built in, so that the driver can count it too.
    std::optional<Event> event;
    if (!generic || (generic->perf_type == PERF_TYPE_HW_CACHE && events_of(core).find(spec.name)))
        event = vendor_event(core, spec);
    if (generic && !event) event = generic_event(*generic, core, machine_.model);
    if (!event) return std::nullopt;
    return with_modifiers(std::move(*event), spec, typed);
}

std::vector<Event> Catalog::resolve(std::string_view typed) const {
    const EventSpec spec = parse_event_spec(typed);
    if (!spec.other_modifiers.empty() || spec.retire_latency) {
        throw Error(fmt::format("the modifier '{}' of '{}' is not supported. Use u, k or p.",
                                spec.retire_latency ? 'R' : spec.other_modifiers.front(), typed));
    }
    std::vector<Event> events;
    const auto generic = find_generic_event(spec.name);
    if (!names_a_core(spec)) {
        if (auto event = sysfs_event(machine_.pmu_directory, spec))
            events.push_back(with_modifiers(std::move(*event), spec, typed));
    } else if (generic && generic->perf_type == PERF_TYPE_SOFTWARE) {
        const Event event{generic->name,      generic->unit,       "software", "", {},
                          PERF_TYPE_SOFTWARE, generic->perf_config};
        if (spec.terms.empty()) events.push_back(with_modifiers(event, spec, typed));
    } else {
        for (const CorePmu& core : machine_.cores) {
            if (auto event = resolve_on(core, typed)) events.push_back(std::move(*event));
        }
    }
    if (events.empty()) refuse(spec, typed);
    return events;
}

void Catalog::refuse(const EventSpec& spec, std::string_view typed) const {
    std::vector<std::string> names;
    for (const ListedEvent& event : list()) names.push_back(event.name);
    if (!has_pmu()) {
        for (const GenericEvent& generic : generic_events()) names.push_back(generic.name);
    }
    const auto close = text::nearest(spec.name, names);
    const bool exists = find_generic_event(spec.name) || spec.name.empty() ||
                        (!close.empty() && text::lower_case(close.front()) == spec.name);

    if (!has_pmu() && names_a_core(spec) && (exists || close.empty())) {
        throw Error(fmt::format("cannot count '{}': {}{}. Software events such as cpu-clock still work.",
                                typed, exists ? "" : "it is not a software event, and ",
                                no_pmu_explanation()));
    }
    std::string message =
        exists ? fmt::format("this CPU ({}) lacks the event '{}'.", machine_.model.text(), typed)
               : fmt::format("unknown event '{}' on this CPU ({}).", typed, machine_.model.text());
    if (!exists && !close.empty()) message += fmt::format(" Did you mean {}?", text::join(close, ", "));
    message += " 'sepia events' lists those that it has.";
    if (!exists && has_pmu() && machine_.model.is_intel() && perfmon_directory_.empty())
        message += " --perfmon-dir adds Intel's full lists.";
    throw Error(message);
}

std::vector<ListedEvent> Catalog::list() const {
    std::vector<ListedEvent> events;
    std::map<std::string, size_t> index_of;
    const auto add = [&](const std::string& name, const char* source, const std::string& description,
                         const std::string& core_type) {
        const auto [entry, added] = index_of.try_emplace(text::lower_case(name), events.size());
        if (added) events.push_back({name, source, description, {}});
        std::vector<std::string>& types = events[entry->second].core_types;
        if (!core_type.empty() && (types.empty() || types.back() != core_type)) types.push_back(core_type);
    };

    for (const GenericEvent& generic : generic_events()) {
        if (generic.perf_type == PERF_TYPE_SOFTWARE) add(generic.name, "software", generic.description, "");
    }
    for (const CorePmu& core : machine_.cores) {
        for (const GenericEvent& generic : generic_events()) {
            if (generic.perf_type != PERF_TYPE_SOFTWARE && has_generic(generic, core, machine_))
                add(generic.name, "generic", generic.description, core.core_type);
        }
        const CoreEvents& known = events_of(core);
        std::set<std::string> built_in;
        for (const Definition& event : known.builtin().events()) built_in.insert(event.name);
        for (const auto& [key, event] : known.named())
            add(event.name, built_in.contains(event.name) ? "built-in" : "perfmon", event.description,
                core.core_type);
        for (const std::string& name : sysfs_event_names(path_of(core, machine_))) {
            if (!find_generic_event(name)) add(name, "sysfs", "", core.core_type);
        }
        if (const std::string pmu = libpfm_pmu(core); !pmu.empty()) {
            for (const Definition& event : sources_->libpfm().list(pmu))
                add(event.name, "libpfm4", event.description, core.core_type);
        }
    }
    return events;
}

}  // namespace sepia::pmu
