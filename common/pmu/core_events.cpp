#include "common/pmu/core_events.h"

#include <fmt/format.h>

#include <set>

#include "common/os/error.h"
#include "common/pmu/generic_events.h"
#include "common/pmu/perfmon_json.h"
#include "common/text/split.h"

namespace sepia::pmu {

CoreEvents::CoreEvents(const CpuModel& cpu, const std::string& core_type,
                       const std::string& perfmon_directory)
    : cpu_(cpu), builtin_(cpu, core_type), files_(find_perfmon_files(perfmon_directory, cpu, core_type)) {
    if (!files_.problem.empty()) problems_.push_back(files_.problem);
    for (const Definition& event : builtin_.events()) named_[text::lower_case(event.name)] = event;
    if (!files_.events.empty()) {
        for (Definition& event : read_perfmon_events(files_.events, problems_)) {
            const auto [entry, added] = named_.try_emplace(text::lower_case(event.name));
            // The built-in periods suit the built-in formulas.
            if (!added) event.sample_after = entry->second.sample_after;
            entry->second = std::move(event);
        }
    }

    // Counts of an unknown CPU still need "cycles" and "cpu-cycles" to be one event.
    const CpuModel coded_as = cpu.is_amd() ? cpu : CpuModel{.vendor = "GenuineIntel"};
    for (const GenericEvent& generic : generic_events()) {
        const auto code = native_code(generic, coded_as);
        if (!code) continue;
        Definition event{.name = generic.name, .description = generic.description, .config = *code};
        for (const Definition& same : builtin_.events()) {
            if (same.config == *code) event.sample_after = same.sample_after;
        }
        generic_[generic.name] = event;
        if (!generic.alias.empty()) generic_[generic.alias] = event;
    }
}

std::optional<Definition> CoreEvents::find(const std::string& name) const {
    if (name.empty()) return Definition{};
    for (const auto* events : {&generic_, &named_}) {
        if (const auto found = events->find(name); found != events->end()) return found->second;
    }
    if (!name.starts_with('r')) return std::nullopt;
    const auto code = text::parse_integer<uint64_t>(name.substr(name.starts_with("r0x") ? 3 : 1), 16);
    if (!code) return std::nullopt;
    return Definition{.name = name, .config = *code};
}

std::string CoreEvents::identity(const EventSpec& spec) const {
    const bool on_core = spec.pmu.empty() || spec.pmu == "cpu" || spec.pmu.starts_with("cpu_");
    if (auto event = on_core ? find(spec.name) : std::nullopt) {
        try {
            for (const Term& term : spec.terms) apply_term(term, cpu_, *event);
            return fmt::format("{:#x}/{:#x}", event->config, event->extra);
        } catch (const Error&) {
            // Another vendor's field: the event goes by its name.
        }
    }
    std::set<std::string> terms;
    for (const Term& term : spec.terms) terms.insert(fmt::format(",{}={}", term.name, term.value));
    return spec.name + text::join({terms.begin(), terms.end()}, "");
}

}  // namespace sepia::pmu
