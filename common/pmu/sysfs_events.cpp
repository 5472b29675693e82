#include "common/pmu/sysfs_events.h"

#include <fmt/format.h>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/pmu/cpu.h"
#include "common/text/nearest.h"
#include "common/text/split.h"

namespace sepia::pmu {
namespace {

// A format file reads "config:0-7,32-35": the bits that take the value, lowest first.
void apply_format(const std::string& pmu_path, const Term& term, Event& event) {
    const auto format = term.name.starts_with("config") ? term.name + ":0-63"
                                                        : os::read_file(pmu_path + "/format/" + term.name);
    if (!format)
        throw Error(text::unknown_name("event field", term.name, os::list_directory(pmu_path + "/format")));
    const auto halves = text::split(*format, ':');
    uint64_t* word = nullptr;
    if (halves.front() == "config") word = &event.perf_config;
    if (halves.front() == "config1") word = &event.perf_config1;
    if (halves.front() == "config2") word = &event.perf_config2;
    if (word == nullptr) throw Error(fmt::format("the event field '{}' is not supported", term.name));

    uint64_t rest = term.value;
    for (const int bit : parse_cpu_list(halves.back())) {
        if (bit > 63) break;
        *word = (*word & ~(uint64_t{1} << bit)) | (rest & 1) << bit;
        rest >>= 1;
    }
    if (rest != 0) throw Error(fmt::format("{}={:#x} does not fit its field", term.name, term.value));
}

}  // namespace

std::vector<std::string> sysfs_event_names(const std::string& pmu_path) {
    std::vector<std::string> names = os::list_directory(pmu_path + "/events");
    std::erase_if(names, [&](const std::string& name) {
        return name.find('.') != std::string::npos ||
               os::exists(fmt::format("{}/events/{}.scale", pmu_path, name));
    });
    return names;
}

std::optional<std::vector<Term>> sysfs_event_terms(const std::string& pmu_path, const std::string& name) {
    for (const std::string& listed : sysfs_event_names(pmu_path)) {
        if (text::lower_case(listed) != name) continue;
        const auto terms = os::read_file(fmt::format("{}/events/{}", pmu_path, listed));
        if (terms) return parse_event_spec(fmt::format("pmu/{}/", text::trim(*terms))).terms;
    }
    return std::nullopt;
}

std::optional<Event> sysfs_event(const std::string& pmu_directory, const EventSpec& spec) {
    const std::string path = pmu_directory + "/" + spec.pmu;
    const auto type = os::read_number(path + "/type");
    if (!type) throw Error(text::unknown_name("PMU", spec.pmu, os::list_directory(pmu_directory)));
    if (os::exists(path + "/cpumask")) {
        throw Error(
            fmt::format("the PMU '{}' counts for a whole socket, so its events cannot be given to a program. "
                        "Count them with 'perf stat -a -x,' and read that with 'sepia import'.",
                        spec.pmu));
    }
    auto terms = spec.name.empty() ? std::vector<Term>{} : sysfs_event_terms(path, spec.name);
    if (!terms) return std::nullopt;
    terms->insert(terms->end(), spec.terms.begin(), spec.terms.end());

    Event event{.name = spec.name,
                .unit = EventUnit::events,
                .pmu = spec.pmu,
                .perf_type = static_cast<uint32_t>(*type)};
    for (const Term& term : *terms) apply_format(path, term, event);
    return event;
}

}  // namespace sepia::pmu
