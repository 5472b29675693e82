#include "collector/import/perf_stat.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "collector/import/perf_stat_events.h"
#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

constexpr size_t kMostEvents = 10'000;

using Status = StatLine::Status;
using Lines = std::vector<const StatLine*>;

struct Unit {
    EventUnit unit;
    long double factor;
};

// Counts are whole numbers, so a unit with fractions becomes a smaller one.
Unit stored_unit(const StatLine& line) {
    const std::string unit = text::lower_case(line.unit);
    const bool is_clock = line.event.starts_with("task-clock") || line.event.starts_with("cpu-clock");
    // Without a unit, an old perf prints a clock's milliseconds, and a new one its nanoseconds.
    if (unit.starts_with("ms") || (unit.empty() && is_clock && line.value != std::floor(line.value)))
        return {EventUnit::nanoseconds, 1e6};
    if (unit == "ns" || is_clock) return {EventUnit::nanoseconds, 1};
    if (unit == "joules") return {EventUnit::microjoules, 1e6};
    if (unit == "mib") return {EventUnit::bytes, 1 << 20};
    return {EventUnit::events, 1};
}

// The lines of each run, interval and place, in the order of the file.
std::vector<Lines> scopes_of(const std::vector<StatLine>& lines) {
    std::set<uint32_t> runs_with_intervals;
    for (const StatLine& line : lines) {
        if (line.time) runs_with_intervals.insert(line.run);
    }
    std::vector<Lines> scopes;
    std::map<std::tuple<uint32_t, std::optional<Nanoseconds>, std::string_view>, size_t> index_of;
    for (const StatLine& line : lines) {
        if (!line.time && runs_with_intervals.contains(line.run)) continue;  // The sum of the intervals.
        const auto [entry, added] = index_of.try_emplace({line.run, line.time, line.place}, scopes.size());
        if (added) scopes.emplace_back();
        scopes[entry->second].push_back(&line);
    }
    return scopes;
}

class Importer {
public:
    Importer(const StatOrigin& origin, result::Part& part) : origin_(origin), part_(part) {}

    void add(const Lines& scope) {
        const StatLine& first = *scope.front();
        if (first.run != run_) start_ = end_ = 0;
        run_ = first.run;
        if (first.time && *first.time < end_) {
            throw Error(
                fmt::format("{}, line {}: its time is before that of the line above. Give each run of perf "
                            "stat -I its own file.",
                            origin_.name, first.number));
        }
        if (first.time && *first.time != end_) start_ = std::exchange(end_, *first.time);
        part_.run.elapsed = std::max(part_.run.elapsed, end_);

        const std::vector<uint32_t> groups = infer_groups(scope);
        const uint32_t first_group = part_.events.empty() ? 0 : part_.events.back().group + 1;
        // Where nothing of a core type was counted, the target was on the other one.
        const auto core_of = [](const StatLine& line) {
            return line.event.starts_with("cpu_") ? line.event.substr(0, line.event.find('/')) : "";
        };
        std::map<std::string, Nanoseconds> longest;
        for (const StatLine* line : scope)
            longest[core_of(*line)] = std::max(longest[core_of(*line)], enabled_time(*line));
        std::map<std::string_view, size_t> occurrences;
        for (size_t index = 0; index < scope.size(); ++index) {
            const StatLine& line = *scope[index];
            add_count(line, event_id(line, occurrences[line.event]++, first_group + groups[index]),
                      longest[core_of(line)]);
        }
    }

    // An event that only some CPUs lack has a gap there. One that all lack has no counts.
    void finish() {
        std::erase_if(part_.counts,
                      [&](const result::Count& count) { return !supported_.contains(count.event); });
    }

private:
    static Nanoseconds enabled_time(const StatLine& line) {
        if (line.status != Status::counted) return 0;
        // perf rounds a tiny share to 0.00.
        const double running = std::max<double>(line.running.value_or(1), 1);
        return static_cast<Nanoseconds>(
            std::min(running * 100 / std::clamp(line.percent, 0.005, 100.0), 0x1p62));
    }

    result::EventId event_id(const StatLine& line, size_t occurrence, uint32_t group) {
        const auto [entry, added] = ids_.try_emplace({line.event, occurrence}, part_.events.size());
        if (!added) return entry->second;
        if (part_.events.size() == kMostEvents)
            throw Error(fmt::format("{}, line {}: there are more than {} events", origin_.name, line.number,
                                    kMostEvents));
        part_.events.push_back(describe_stat_event(line));
        part_.events.back().unit = stored_unit(line).unit;
        part_.events.back().group = group;
        return entry->second;
    }

    void add_count(const StatLine& line, result::EventId event, Nanoseconds longest) {
        if (line.status != Status::not_supported) supported_.insert(event);
        result::Count count{
            .event = event, .repetition = line.run, .start = start_, .end = end_, .scaled = true};
        if (text::lower_case(line.place).starts_with("cpu"))
            count.cpu = text::parse_integer<uint32_t>(line.place.substr(3));
        if (line.status == Status::counted) {
            count.value = static_cast<uint64_t>(
                std::min<long double>(std::round(line.value * stored_unit(line).factor), UINT64_MAX));
            count.enabled = enabled_time(line);
            count.running = std::clamp<Nanoseconds>(line.running.value_or(1), 1, count.enabled);
        } else if (line.percent < 100 || line.status == Status::not_supported) {
            count.enabled = longest;  // It lost its turn. At 100%, the target just did not run.
        }
        if (line.event.starts_with("duration_time") && !line.time) part_.run.elapsed = count.value;
        part_.counts.push_back(count);
    }

    const StatOrigin& origin_;
    result::Part& part_;
    std::map<std::pair<std::string, size_t>, result::EventId>
        ids_;  // By name, and its occurrence in a scope.
    std::set<result::EventId> supported_;
    uint32_t run_ = 0;
    Nanoseconds start_ = 0;
    Nanoseconds end_ = 0;
};

void note_unsupported(result::Part& part) {
    std::vector<bool> counted(part.events.size());
    for (const result::Count& count : part.counts) counted[count.event] = true;
    std::vector<std::string> names;
    for (size_t id = 0; id < counted.size(); ++id) {
        const std::string& name = part.events[id].name;
        if (!counted[id] && std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
    }
    if (!names.empty())
        part.notes.push_back({fmt::format("That machine did not support: {}.", text::join(names, ", "))});
}

}  // namespace

result::Part import_perf_stat(std::string_view text, const StatOrigin& origin) {
    const StatLines read = read_stat_lines(text, origin.name);
    result::Part part{.run = {.state = result::State::finalized,
                              .analysis = "events",
                              .backend = "import",
                              .backend_reason = "the output of perf stat in " + origin.name,
                              .traits = {result::Trait::imported},
                              .stacks = result::StackMode::none,
                              .cpu_model = origin.cpu ? origin.cpu->text() : "",
                              .threads_per_core = origin.threads_per_core}};
    Importer importer(origin, part);
    for (const Lines& scope : scopes_of(read.lines)) importer.add(scope);
    importer.finish();

    if (const auto mixed = assign_core_types(part.events, origin.cpu); !mixed.empty()) {
        part.notes.push_back(
            {fmt::format("No metric uses {}: this CPU has several types of core, and the file does not "
                         "say which counted. Name them as in cpu_core/cycles/.",
                         text::join(mixed, ", "))});
    }
    note_unsupported(part);
    if (!read.skipped.empty()) {
        part.notes.push_back({fmt::format("Skipped {} line(s) with no count, from line {} on.",
                                          read.skipped.size(), read.skipped.front())});
    }
    return part;
}

}  // namespace sepia::collector
