#include "common/pmu/trace.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <linux/perf_event.h>

#include <algorithm>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/pmu/catalog.h"
#include "common/text/nearest.h"
#include "common/text/split.h"
#include "common/trace/tracefs.h"

namespace sepia::pmu {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// The first colon that is not half of C++'s "::".
size_t find_lone_colon(std::string_view text) {
    size_t place = text.find(':');
    while (place != kNowhere && text.substr(place).starts_with("::")) place = text.find(':', place + 2);
    return place;
}

Event probe_event(const Machine& machine, const std::string& pmu, std::string_view place) {
    const bool is_user = pmu == "uprobe";
    const size_t colon = is_user ? find_lone_colon(place) : kNowhere;
    Trace trace{.kind = is_user ? Trace::Kind::user_function : Trace::Kind::kernel_function,
                .function = std::string(text::trim(colon == kNowhere ? place : place.substr(colon + 1))),
                .file = std::string(colon == kNowhere ? "" : text::trim(place.substr(0, colon)))};
    const std::string name = fmt::format("{}:{}", pmu, place);
    if (trace.function.empty()) {
        throw Error(fmt::format("'{}' names no function. Write it as {}", name,
                                is_user ? "uprobe:parse or uprobe:libc:malloc" : "kprobe:vfs_read"));
    }
    const auto type = os::read_number(fmt::format("{}/{}/type", machine.pmu_directory, pmu));
    if (!type) {
        throw Error(fmt::format(
            "cannot probe {}: this kernel was built without CONFIG_{}PROBE_EVENTS. A tracepoint may serve "
            "instead, and 'sepia events' lists those.",
            trace.function, is_user ? 'U' : 'K'));
    }
    return {.name = name,
            .unit = EventUnit::events,
            .pmu = pmu,
            .perf_type = static_cast<uint32_t>(*type),
            .trace = std::make_shared<Trace>(std::move(trace))};
}

// "SYSTEM:NAME", without a modifier that changes nothing. Empty for what cannot be a tracepoint.
std::string tracepoint_pattern(std::string_view typed) {
    if (typed.find_first_of("/= ") != kNowhere) return "";
    const auto parts = text::split(typed, ':');
    const bool has_modifier = parts.size() == 3 && (parts[2] == "k" || parts[2] == "u" || parts[2] == "uk");
    if ((parts.size() != 2 && !has_modifier) || parts[0].empty() ||
        parts[1].find_first_not_of("ukp") == kNowhere)
        return "";
    return fmt::format("{}:{}", parts[0], parts[1]);
}

std::vector<Event> matching_tracepoints(const trace::Tracefs& tracefs, const std::string& pattern) {
    std::vector<Event> events;
    for (const std::string& name : tracefs.names()) {
        if (::fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) != 0) continue;
        auto found = tracefs.find(name);
        if (!found) {
            throw Error(
                fmt::format("cannot read the tracepoint {} in tracefs. Run as root, or give this user "
                            "read access to its files 'id' and 'format'.",
                            name));
        }
        events.push_back({.name = name,
                          .unit = EventUnit::events,
                          .pmu = "tracepoint",
                          .perf_type = PERF_TYPE_TRACEPOINT,
                          .perf_config = found->id,
                          .trace = std::make_shared<Trace>(Trace{.format = std::move(found->format)})});
    }
    return events;
}

// By the whole name, or else by what follows the colon: the system may be wrong, or left out.
std::vector<std::string> nearest_tracepoints(const trace::Tracefs& tracefs, const std::string& typed) {
    const std::vector<std::string> names = tracefs.names();
    std::vector<std::string> tails;
    tails.reserve(names.size());
    for (const std::string& name : names) tails.push_back(name.substr(name.find(':') + 1));
    const std::string tail = typed.substr(typed.find(':') + 1);
    if (const auto same = std::find(tails.begin(), tails.end(), tail); same != tails.end())
        return {names[same - tails.begin()]};
    if (tail == typed) return {};
    std::vector<std::string> close = text::nearest(typed, names);
    if (!close.empty()) return close;
    for (const std::string& near : text::nearest(tail, tails))
        close.push_back(names[std::find(tails.begin(), tails.end(), near) - tails.begin()]);
    return close;
}

// For a name that is no other event either. Returns where the catalog's explanation is the likelier one.
void explain_as_tracepoint(const std::string& typed) {
    const trace::Tracefs tracefs;
    const bool looks_like_one = typed.find(':') != kNowhere && typed == text::lower_case(typed);
    if (looks_like_one && !tracefs.problem().empty())
        throw Error(fmt::format("cannot look up the tracepoint {}: {}", typed, tracefs.problem()));
    const std::vector<std::string> close = nearest_tracepoints(tracefs, typed);
    if (close.empty() && !looks_like_one) return;
    throw Error(fmt::format("unknown tracepoint '{}'.{} To search them, run: sepia events WORD", typed,
                            close.empty() ? "" : fmt::format(" Did you mean {}?", text::join(close, ", "))));
}

}  // namespace

std::vector<Event> resolve_with_traces(const Catalog& catalog, std::string_view typed) {
    typed = text::trim(typed);
    for (const std::string pmu : {"uprobe", "kprobe"}) {
        if (text::lower_case(typed).starts_with(pmu + ":"))
            return {probe_event(catalog.machine(), pmu, typed.substr(pmu.size() + 1))};
    }
    const std::string pattern = tracepoint_pattern(typed);
    std::vector<Event> events;
    if (!pattern.empty()) events = matching_tracepoints(trace::Tracefs(), pattern);
    if (typed.ends_with(":u") && !std::all_of(events.begin(), events.end(), is_system_call))
        throw Error(
            fmt::format("{} fires in the kernel, so ':u' would leave nothing. Leave it out.", pattern));
    if (!events.empty()) return events;
    try {
        return catalog.resolve(typed);
    } catch (const Error&) {
        if (!pattern.empty() || typed.find_first_of(":/") == kNowhere)
            explain_as_tracepoint(pattern.empty() ? std::string(typed) : pattern);
        throw;
    }
}

}  // namespace sepia::pmu
