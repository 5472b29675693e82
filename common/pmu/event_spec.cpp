#include "common/pmu/event_spec.h"

#include <fmt/format.h>

#include <optional>

#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::pmu {
namespace {

constexpr size_t kLongestSpec = 1024;

[[noreturn]] void refuse(std::string_view text, std::string_view why) {
    throw Error(fmt::format("cannot read the event '{}': {}. See 'sepia events --help'.", text, why));
}

std::optional<uint64_t> parse_number(std::string_view text) {
    if (text.starts_with("0x")) return text::parse_integer<uint64_t>(text.substr(2), 16);
    return text::parse_integer<uint64_t>(text);
}

std::string field_name(std::string_view name) {
    constexpr std::pair<std::string_view, const char*> kShortNames[] = {
        {"c", "cmask"}, {"e", "edge"}, {"i", "inv"}, {"t", "any"}, {"ocr_msr_val", "offcore_rsp"}};
    for (const auto& [abbreviation, field] : kShortNames) {
        if (name == abbreviation) return field;
    }
    return std::string(name);
}

bool take_modifiers(std::string_view letters, EventSpec& spec) {
    if (letters.empty() || letters.find_first_not_of("ukpUKPhGHISDWebR") != std::string_view::npos)
        return false;
    for (const char letter : letters) {
        if (letter == 'u' || letter == 'U') {
            spec.user = true;
        } else if (letter == 'k' || letter == 'K') {
            spec.kernel = true;
        } else if (letter == 'p' || letter == 'P') {
            ++spec.precise;
        } else if (letter == 'R') {
            spec.retire_latency = true;
        } else {
            spec.other_modifiers += letter;
        }
    }
    return true;
}

// "cmask=1", "c=1" or "name=label".
bool take_assignment(std::string_view whole, std::string_view part, EventSpec& spec) {
    const size_t equals = part.find('=');
    if (equals == std::string_view::npos) return false;
    const std::string name = field_name(text::lower_case(text::trim(part.substr(0, equals))));
    const std::string_view value = text::trim(part.substr(equals + 1));
    if (name == "name") {
        spec.label = value;
    } else if (name != "metric-id") {
        const auto number = parse_number(text::lower_case(value));
        if (!number) refuse(whole, fmt::format("{} takes a number, not '{}'", name, value));
        if (name == "u" || name == "k") {
            (name == "u" ? spec.user : spec.kernel) = *number != 0;
        } else {
            spec.terms.push_back({name, *number});
        }
    }
    return true;
}

// "c1", "e1", "i1", "eq1", "u0x80", "sup", "user" and the like, in lower case.
bool take_perfmon_suffix(std::string_view part, EventSpec& spec) {
    if (part == "sup" || part == "user") {
        (part == "sup" ? spec.kernel : spec.user) = true;
        return true;
    }
    if (part == "retire_latency") spec.retire_latency = true;
    if (part == "retire_latency" || part == "perf_metrics" || part == "percore") return true;

    const size_t digit = std::min(part.find_first_of("0123456789"), part.size());
    const std::string_view letters = part.substr(0, digit);
    const auto number = parse_number(part.substr(digit));
    if (!number || !(letters == "c" || letters == "e" || letters == "i" || letters == "u" || letters == "eq"))
        return false;
    spec.terms.push_back({letters == "u" ? "umask" : field_name(letters), *number});
    return true;
}

void take_name(std::string_view whole, std::string_view named, EventSpec& spec) {
    const auto parts = text::split(named, ':');
    spec.name = text::lower_case(text::trim(parts.front()));
    if (spec.name.empty()) refuse(whole, "it has no name");
    for (size_t index = 1; index < parts.size(); ++index) {
        const std::string_view part = text::trim(parts[index]);
        if (part.empty()) refuse(whole, "nothing follows a ':'");
        if (take_modifiers(part, spec) || take_assignment(whole, part, spec)) continue;
        const std::string lower = text::lower_case(part);
        if (!take_perfmon_suffix(lower, spec)) spec.name += "." + lower;
    }
}

void take_terms(std::string_view whole, std::string_view terms, EventSpec& spec) {
    if (text::trim(terms).empty()) return;
    for (const std::string_view term : text::split(terms, ',')) {
        const std::string lower = text::lower_case(text::trim(term));
        const bool has_suffix = term.find(':') < term.find('=');
        if (!has_suffix && take_assignment(whole, term, spec)) continue;
        if (lower == "edge" || lower == "inv" || lower == "any" || lower == "pc") {
            spec.terms.push_back({lower, 1});
        } else if (spec.name.empty()) {
            take_name(whole, term, spec);
        } else {
            refuse(whole, fmt::format("'{}' needs a value, as in {}=1", term, term));
        }
    }
}

// Splits at the commas that are outside slashes and braces.
std::vector<std::string_view> split_outside(std::string_view list) {
    std::vector<std::string_view> items;
    bool in_terms = false;
    bool in_group = false;
    bool in_probe = false;
    int brackets = 0;
    size_t start = 0;
    for (size_t index = 0; index < list.size(); ++index) {
        const char letter = list[index];
        // A probe's path has slashes, and its function's parameters have commas.
        in_probe |= list.substr(index).starts_with("probe:");
        if (in_probe)
            brackets += letter == '(' || letter == '<' ? 1 : letter == ')' || letter == '>' ? -1 : 0;
        if (in_probe && (letter == '/' || brackets > 0)) continue;
        in_probe &= letter != ',';
        if (letter == '/') in_terms = !in_terms;
        if (letter == '{' || letter == '}') {
            if (in_group == (letter == '{')) refuse(list, "its braces do not pair up, or they nest");
            in_group = !in_group;
        }
        if (letter != ',' || in_terms || in_group) continue;
        items.push_back(text::trim(list.substr(start, index - start)));
        start = index + 1;
    }
    if (in_terms || in_group) refuse(list, in_terms ? "a '/' is missing" : "a '}' is missing");
    items.push_back(text::trim(list.substr(start)));
    for (const std::string_view item : items) {
        if (item.empty()) refuse(list, "an event is missing from the list");
    }
    return items;
}

}  // namespace

std::string EventSpec::modifiers() const {
    return std::string(user ? "u" : "") + (kernel ? "k" : "") + std::string(precise, 'p');
}

EventSpec parse_event_spec(std::string_view whole) {
    if (whole.size() > kLongestSpec)
        refuse(whole.substr(0, 40), fmt::format("it is longer than {} characters", kLongestSpec));
    whole = text::trim(whole);
    EventSpec spec;
    const auto parts = text::split(whole, '/');
    if (parts.size() == 1) {
        // libpfm4 puts its own name for the PMU first, as in "skl::".
        const size_t prefix = whole.find("::");
        take_name(whole, prefix == std::string_view::npos ? whole : whole.substr(prefix + 2), spec);
    } else if (parts.size() == 3 && !parts[0].empty()) {
        spec.pmu = text::lower_case(parts[0]);
        take_terms(whole, parts[1], spec);
        for (const std::string_view letters : text::split(parts[2], ':')) {
            if (!letters.empty() && !take_modifiers(letters, spec))
                refuse(whole, fmt::format("'{}' is not a modifier", letters));
        }
    } else {
        refuse(whole, "write PMU/TERMS/, as in cpu/event=0x3c,umask=0/");
    }
    if (spec.precise > 3) refuse(whole, "it has more than three p modifiers");
    return spec;
}

std::vector<std::vector<std::string>> split_event_list(std::string_view list) {
    std::vector<std::vector<std::string>> groups;
    for (const std::string_view item : split_outside(list)) {
        const size_t close = item.find('}');
        if (close == std::string_view::npos) {
            groups.push_back({std::string(item)});
            continue;
        }
        const std::string_view modifiers = item.substr(close + 1);
        if (item.front() != '{' || !(modifiers.empty() || modifiers.starts_with(':')))
            refuse(list, "a ',' is missing beside a brace");
        groups.emplace_back();
        for (const std::string_view member : split_outside(item.substr(1, close - 1)))
            groups.back().push_back(fmt::format("{}{}", member, modifiers));
    }
    return groups;
}

}  // namespace sepia::pmu
