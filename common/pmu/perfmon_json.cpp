#include "common/pmu/perfmon_json.h"

#include <fmt/format.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::pmu {
namespace {

using Json = nlohmann::json;

constexpr size_t kLargestFile = size_t{64} << 20;

Json read_json(const std::string& path) {
    const auto text = os::read_file(path, kLargestFile);
    if (!text) {
        throw Error(fmt::format("cannot read {}: {}", path,
                                errno == EFBIG ? "it is larger than 64 MiB" : errno_text(errno)));
    }
    try {
        return Json::parse(*text);
    } catch (const Json::exception& error) {
        const std::string_view why = error.what();
        throw Error(
            fmt::format("{} is not JSON in UTF-8: {}. Fetch it again from https://github.com/intel/perfmon.",
                        path, why.substr(why.find(' ') + 1, 200)));
    }
}

// Older files are the bare list.
Json& list_in(Json& file, const char* key, const std::string& path) {
    Json& list = file.is_object() ? file[key] : file;
    if (!list.is_array()) throw Error(fmt::format("{} has no list of {}", path, key));
    return list;
}

// Empty where the field is absent or null.
std::string take_text(Json& object, std::string_view key) {
    const auto field = object.find(key);
    if (field == object.end() || field->is_null()) return "";
    if (field->is_string()) return std::move(field->get_ref<std::string&>());
    if (field->is_number_integer()) return std::to_string(field->get<int64_t>());
    throw Error(fmt::format("its {} is not text", key));
}

// The first, where an event has a code for each of two offcore registers.
uint64_t take_number(Json& object, std::string_view key) {
    const std::string field = text::lower_case(take_text(object, key));
    const std::string_view first = text::trim(std::string_view(field).substr(0, field.find(',')));
    if (first.empty()) return 0;
    const auto number = first.starts_with("0x") ? text::parse_integer<uint64_t>(first.substr(2), 16)
                                                : text::parse_integer<uint64_t>(first);
    if (!number) throw Error(fmt::format("its {} is '{}', not a number", key, field));
    return *number;
}

uint32_t take_counters(Json& object) {
    // Skylake has twice the counters with hyper-threading off.
    std::string list = take_text(object, "CounterHTOff");
    if (list.empty()) list = take_text(object, "Counter");
    uint32_t mask = 0;
    for (const std::string_view field : text::split(list, ',')) {
        const auto counter = text::parse_integer<unsigned>(text::trim(field));
        if (counter && *counter < 32) mask |= 1U << *counter;
    }
    return mask == 0 ? ~uint32_t{} : mask;
}

void read_entry(Json& entry, Definition& event) {
    constexpr std::pair<const char*, const char*> kFields[] = {
        {"EventCode", "event"}, {"UMask", "umask"},   {"CounterMask", "cmask"}, {"Invert", "inv"},
        {"EdgeDetect", "edge"}, {"AnyThread", "any"}, {"UMaskExt", "umask2"},   {"Equal", "eq"}};
    event.name = take_text(entry, "EventName");
    if (event.name.empty() || !entry.contains("EventCode"))
        throw Error("it has no EventName or no EventCode");
    const CpuModel intel{.vendor = "GenuineIntel"};
    for (const auto& [key, term] : kFields) {
        const uint64_t value = take_number(entry, key);
        if (value != 0) apply_term({term, value}, intel, event);
    }
    event.config = general_code(event.config, event.name);
    event.description = take_text(entry, "BriefDescription");
    event.extra = take_number(entry, "MSRValue");
    event.general_counters = take_counters(entry);
    event.alone = take_number(entry, "TakenAlone") != 0;
    if (const uint64_t period = take_number(entry, "SampleAfterValue"); period != 0)
        event.sample_after = period;
}

std::vector<PerfmonMetric::Alias> take_aliases(Json& object, std::string_view list, std::string_view key) {
    std::vector<PerfmonMetric::Alias> aliases;
    const auto entries = object.find(list);
    if (entries == object.end()) return aliases;
    for (Json& entry : *entries) aliases.push_back({take_text(entry, "Alias"), take_text(entry, key)});
    return aliases;
}

void read_entry(Json& entry, PerfmonMetric& metric) {
    metric.name = take_text(entry, "MetricName");
    if (metric.name.empty()) throw Error("it has no MetricName");
    metric.legacy_name = take_text(entry, "LegacyName");
    metric.parent = take_text(entry, "ParentCategory");
    metric.level = take_number(entry, "Level");
    metric.description = take_text(entry, "BriefDescription");
    metric.unit = take_text(entry, "UnitOfMeasure");
    metric.top_down = take_text(entry, "Category") == "TMA";
    metric.formula = take_text(entry, "Formula");
    metric.events = take_aliases(entry, "Events", "Name");
    metric.constants = take_aliases(entry, "Constants", "Name");
    if (const auto threshold = entry.find("Threshold"); threshold != entry.end()) {
        metric.threshold = take_text(*threshold, "Formula");
        metric.threshold_metrics = take_aliases(*threshold, "ThresholdMetrics", "Value");
    }
}

template <class Entry>
std::vector<Entry> read_entries(const std::string& path, const char* key,
                                std::vector<std::string>& problems) {
    Json file = read_json(path);
    std::vector<Entry> entries;
    size_t number = 0;
    for (Json& object : list_in(file, key, path)) {
        ++number;
        Entry entry;
        try {
            read_entry(object, entry);
            entries.push_back(std::move(entry));
        } catch (const Error& error) {
            const std::string name = entry.name.empty() ? fmt::format("entry {}", number) : entry.name;
            problems.push_back(fmt::format("{}: {} is left out: {}.", path, name, error.what()));
        }
    }
    return entries;
}

}  // namespace

std::vector<Definition> read_perfmon_events(const std::string& path, std::vector<std::string>& problems) {
    return read_entries<Definition>(path, "Events", problems);
}

std::vector<PerfmonMetric> read_perfmon_metrics(const std::string& path, std::vector<std::string>& problems) {
    return read_entries<PerfmonMetric>(path, "Metrics", problems);
}

std::map<std::string, double> read_retire_latencies(const std::string& path) {
    const Json file = read_json(path);
    const auto data = file.find("Data");
    if (data == file.end() || !data->is_object()) throw Error(path + " has no Data");
    std::map<std::string, double> latencies;
    for (auto entry = data->begin(); entry != data->end(); ++entry) {
        const auto mean = entry->find("MEAN");
        if (mean != entry->end() && mean->is_number()) latencies[text::lower_case(entry.key())] = *mean;
    }
    return latencies;
}

}  // namespace sepia::pmu
