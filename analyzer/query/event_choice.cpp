#include "analyzer/query/event_choice.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/query/device_time.h"
#include "common/os/error.h"
#include "common/result/heap.h"
#include "common/text/nearest.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

std::string qualified_name(const result::Event& event) {
    return event.core_type.empty() ? event.name : event.core_type + "/" + event.name;
}

std::string label_of(const result::Event& event, const result::Part& part) {
    const bool is_hybrid = std::any_of(part.events.begin(), part.events.end(), [&event](const auto& other) {
        return other.name == event.name && other.core_type != event.core_type;
    });
    return is_hybrid ? qualified_name(event) : event.name;
}

bool is_named(const result::Event& event, const std::string& typed) {
    const std::string name = text::lower_case(typed);
    return name == text::lower_case(event.name) || name == text::lower_case(qualified_name(event));
}

// `typed` as the part spells it: "cycles" also finds "cycles:u", if there is nothing closer.
std::string wanted_name(const result::Part& part, const std::string& typed) {
    const auto& events = part.events;
    if (events.empty()) return typed;
    if (typed.empty()) {
        const auto first = std::find_if(events.begin(), events.end(), is_sampled);
        return (first == events.end() ? events.front() : *first).name;
    }
    std::string wanted = typed;
    for (const result::Event& event : events) {
        if (is_named(event, typed)) return typed;
        if (wanted == typed && text::lower_case(event.name).starts_with(text::lower_case(typed) + ":")) {
            wanted = event.name;
        }
    }
    return wanted;
}

void add_once(std::vector<std::string>& names, const std::string& name) {
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

result::HeapRole role_for(Weight weight) {
    using enum result::HeapRole;
    if (weight == Weight::allocated || weight == Weight::samples) return allocated;
    return weight == Weight::live ? live : peak;
}

}  // namespace

std::vector<Weight> weights_of(const result::Part& part) {
    if (has_heap(part)) return {Weight::peak, Weight::live, Weight::allocated, Weight::samples};
    if (std::ranges::none_of(part.events, is_wait)) return {Weight::cpu, Weight::samples};
    return {Weight::cpu, Weight::wait, Weight::wall, Weight::samples};
}

uint32_t EventChoice::own_series(const result::Event& event, const std::string& label) {
    std::vector<Series>& all = profile_.series;
    for (uint32_t index = 0; index < all.size(); ++index) {
        const result::Event& other = all[index].event;
        if (qualified_name(other) == qualified_name(event) && other.group == event.group &&
            other.measures_cpu_time == event.measures_cpu_time) {
            return index;
        }
    }
    if (!all.empty() && !profile_.query.every_event) return kNone;
    const Unit unit = event.measures_cpu_time || is_wait(event) || is_device_time(event) ? Unit::nanoseconds
                      : event.heap != result::HeapRole::none                             ? Unit::bytes
                                                                                         : Unit::events;
    all.push_back({event, label, profile_.query.weight == Weight::samples ? Unit::samples : unit});
    if (is_wait(event))
        all.back().time = event.state == result::ThreadState::blocked ? TimeKind::wait : TimeKind::runnable;
    return all.size() - 1;
}

// Under --weight wait or wall, several events add up to one series.
std::vector<uint32_t> EventChoice::time_series_of(const result::Part& part) {
    const bool is_wall = profile_.query.weight == Weight::wall;
    const char* name = is_wall ? "wall" : "wait";
    const auto waits = std::find_if(part.events.begin(), part.events.end(), is_wait);
    if (waits == part.events.end()) {
        throw Error(
            fmt::format("--weight {} needs the time that threads waited, which 'collect {}' does not "
                        "record. Run: collect threading -- COMMAND",
                        name, part.run.analysis));
    }
    if (!profile_.query.event.empty())
        throw Error(fmt::format("--weight {} chooses the events itself. Leave out --event.", name));
    if (profile_.series.empty())
        profile_.series.push_back(
            {.event = *waits, .label = name, .time = is_wall ? TimeKind::wall : TimeKind::wait});
    std::vector<uint32_t> series;
    for (const result::Event& event : part.events) {
        const bool counts =
            is_wall ? is_wait(event) || event.measures_cpu_time : event.state == result::ThreadState::blocked;
        series.push_back(counts ? 0 : kNone);
    }
    return series;
}

// --event names a kind of memory, of which the weight picks an event; or that very event.
std::vector<uint32_t> EventChoice::heap_series_of(const result::Part& part) {
    const Query& query = profile_.query;
    if (query.weight == Weight::cpu && query.is_weight_given && !query.every_event)
        throw Error("this result has memory and no CPU time. Use --weight allocated, peak or live.");
    const std::string typed =
        query.event.empty() ? name_of(result::Memory::heap) : text::lower_case(query.event);
    std::vector<uint32_t> series;
    for (const result::Event& event : part.events) {
        const std::string memory = name_of(memory_of(event));
        const bool has_role = event.heap == role_for(query.weight);
        add_once(known_, memory);
        add_once(known_, event.name);
        if (!query.every_event && typed == event.name && query.weighs_bytes() && !has_role)
            throw Error(fmt::format("--event {} is a weight in itself. With --weight, use --event {}.", typed,
                                    memory));
        const bool is_wanted = query.every_event ? query.with_frees || !takes_away(event.heap)
                                                 : typed == event.name || (typed == memory && has_role);
        series.push_back(is_wanted ? own_series(event, event.name) : kNone);
    }
    return series;
}

std::vector<uint32_t> EventChoice::series_of(const result::Part& part) {
    if (profile_.query.weighs_waits()) return time_series_of(part);
    if (has_heap(part)) return heap_series_of(part);
    if (profile_.query.weighs_bytes()) {
        throw Error(
            fmt::format("--weight {} needs allocations, which 'collect {}' does not record. Run: collect "
                        "memory-consumption -- COMMAND",
                        weight_names()[static_cast<size_t>(profile_.query.weight)], part.run.analysis));
    }
    const std::string wanted = wanted_name(part, profile_.query.event);
    std::vector<uint32_t> series;
    for (const result::Event& event : part.events) {
        const std::string label = label_of(event, part);
        add_once(known_, event.name);
        add_once(known_, label);
        const bool is_wanted = profile_.query.every_event || is_named(event, wanted);
        series.push_back(is_wanted ? own_series(event, label) : kNone);
        if (!is_wanted || series.back() != kNone) continue;

        // Only nanoseconds mean the same on every core type and backend.
        Series& chosen = profile_.series.front();
        if (event.measures_cpu_time && chosen.event.measures_cpu_time) {
            series.back() = 0;
            chosen.label = chosen.event.name;
        } else if (qualified_name(event) == qualified_name(chosen.event)) {
            // In another group: it saw the run at other times, with the same periods.
            if (event.measures_cpu_time == chosen.event.measures_cpu_time) series.back() = 0;
        } else {
            add_once(left_out_, label);
        }
    }
    return series;
}

void EventChoice::finish() {
    if (profile_.series.empty() && !profile_.query.every_event) {
        if (!profile_.query.event.empty())
            throw Error(text::unknown_name("event", profile_.query.event, known_));
        profile_.series.emplace_back();
    }
    for (const std::string& label : left_out_) {
        profile_.warnings.push_back(warning(
            fmt::format("This is {} alone, since {} cannot be added to it. For that one, use --event {}",
                        profile_.series.front().label, label, label)));
    }
}

}  // namespace sepia::analyzer
