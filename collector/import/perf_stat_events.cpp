#include "collector/import/perf_stat_events.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/os/error.h"
#include "common/pmu/core_events.h"
#include "common/pmu/generic_events.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

// perf prints a group's members side by side, with the same times. Two groups can have the same times too,
// but no group holds an event twice.
void split_at_repeats(std::span<const StatLine* const> lines, uint32_t first, std::vector<uint32_t>& groups) {
    std::map<std::string_view, size_t> occurrences;
    for (const StatLine* line : lines) ++occurrences[line->event];
    // The event that they share, such as cycles, may come last in each, or on either side in pairs.
    const auto repeats = [&](const StatLine* line) { return occurrences[line->event] > 1; };
    const auto last_repeat = std::find_if(lines.rbegin(), lines.rend(), repeats);
    const std::string last = last_repeat != lines.rend() ? (*last_repeat)->event : "";
    const bool shared_comes_last = !last.empty() && !repeats(lines.front());
    const size_t pairs = last.empty() ? 0 : occurrences[last];
    bool is_in_pairs = pairs != 0 && lines.size() == 2 * pairs;
    for (size_t pair = 0; is_in_pairs && pair < pairs; ++pair) {
        is_in_pairs = (lines[2 * pair]->event == last) != (lines[2 * pair + 1]->event == last);
    }

    std::set<std::string_view> members;
    uint32_t group = first;
    for (const StatLine* line : lines) {
        if (is_in_pairs ? members.size() == 2
                        : members.contains(line->event) || (shared_comes_last && members.contains(last))) {
            members.clear();
            ++group;
        }
        members.insert(line->event);
        groups.push_back(group);
    }
}

std::string pmu_of(const pmu::EventSpec& spec, const StatLine& line) {
    if (!spec.pmu.empty()) return spec.pmu;
    const auto generic = pmu::find_generic_event(spec.name);
    if ((generic && generic->perf_type == PERF_TYPE_SOFTWARE) || !line.unit.empty()) return "software";
    if (spec.name == "tsc") return "msr";
    return spec.name.starts_with("unc_") ? "uncore" : "cpu";
}

// The one core type whose model knows the name, if there is just one.
std::string type_knowing(const std::string& name, const std::map<std::string, pmu::CoreEvents>& cores) {
    std::vector<std::string> types;
    for (const auto& [type, known] : cores) {
        if (known.find(pmu::parse_event_spec(name).name)) types.push_back(type);
    }
    return types.size() == 1 ? types.front() : "";
}

}  // namespace

std::vector<uint32_t> infer_groups(std::span<const StatLine* const> lines) {
    std::vector<uint32_t> groups;
    while (groups.size() < lines.size()) {
        const auto rest = lines.subspan(groups.size());
        size_t size = 1;
        while (size < rest.size() && rest[size]->running == rest[0]->running &&
               rest[size]->percent == rest[0]->percent)
            ++size;
        split_at_repeats(rest.first(size), groups.empty() ? 0 : groups.back() + 1, groups);
    }
    return groups;
}

result::Event describe_stat_event(const StatLine& line) {
    result::Event event{.name = line.event, .unit = EventUnit::events, .pmu = "unknown"};
    // Some versions of perf write "cycles [cpu_core]".
    if (const size_t space = line.event.find(" ["); space != std::string::npos && line.event.ends_with(']')) {
        event.name = line.event.substr(space + 2, line.event.size() - space - 3);
        event.name.append("/").append(line.event, 0, space).append("/");
    }
    try {
        const pmu::EventSpec spec = pmu::parse_event_spec(event.name);
        event.pmu = pmu_of(spec, line);
        event.user = spec.user || !spec.kernel;
        event.kernel = spec.kernel || !spec.user;
        event.precise = spec.precise;
    } catch (const Error&) {
        // A breakpoint or a label: it is still counted, but no metric can use it.
    }
    return event;
}

std::vector<std::string> assign_core_types(std::vector<result::Event>& events,
                                           const std::optional<pmu::CpuModel>& cpu) {
    const pmu::CpuModel model = cpu.value_or(pmu::CpuModel{});
    std::map<std::string, pmu::CoreEvents> cores;
    for (const std::string& type : pmu::core_types(model)) cores.try_emplace(type, model, type, "");

    std::set<std::string> in_file;
    std::map<uint32_t, std::set<std::string>> in_group;
    for (result::Event& event : events) {
        if (event.pmu == "cpu_core" || event.pmu == "cpu_atom" || event.pmu == "cpu_lowpower")
            event.core_type = event.pmu.substr(event.pmu.find('_') + 1);
        if (event.pmu == "cpu")
            event.core_type = cores.size() == 1 ? cores.begin()->first : type_knowing(event.name, cores);
        if (event.core_type.empty()) continue;
        in_file.insert(event.core_type);
        in_group[event.group].insert(event.core_type);
    }

    std::vector<std::string> mixed;
    for (result::Event& event : events) {
        if (event.pmu != "cpu" || !event.core_type.empty()) continue;
        const std::set<std::string>& near = in_group[event.group].empty() ? in_file : in_group[event.group];
        if (near.size() == 1) event.core_type = *near.begin();
        if (near.size() != 1) mixed.push_back(event.name);
    }
    return mixed;
}

}  // namespace sepia::collector
