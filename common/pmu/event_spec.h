// The syntax of events: perf's, and the suffixes of libpfm4 and of Intel's metric files.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sepia::pmu {

// A field of the event's encoding, by its name in sysfs: "umask", "cmask", "edge", "offcore_rsp", ...
struct Term {
    std::string name;
    uint64_t value = 0;

    bool operator==(const Term&) const = default;
};

// "cycles:u", "r01c2", "cpu/event=0x3c,umask=0/k", "UOPS_ISSUED.ANY:c1" or "UOPS_ISSUED:ANY:c=1", taken
// apart. All but the label is in lower case.
struct EventSpec {
    std::string pmu;    // Empty for any.
    std::string name;   // With its unit masks after dots. Empty where terms say it all.
    std::string label;  // From "name=".
    std::vector<Term> terms;
    bool user = false;  // Neither of the two means both.
    bool kernel = false;
    unsigned precise = 0;
    std::string other_modifiers;  // Those that perf has and Sepia does not.
    bool retire_latency = false;  // A metric file's ":retire_latency": a latency, not a count.

    // "uk" and "p"s, as far as they were given.
    std::string modifiers() const;
};

// Throws Error.
EventSpec parse_event_spec(std::string_view text);

// Splits "a,b" or "{a,b}:u,cpu/event=0x3c,umask=0/" into groups. An event outside braces is a group of its
// own, and a group's modifiers go to each member. Throws Error.
std::vector<std::vector<std::string>> split_event_list(std::string_view list);

}  // namespace sepia::pmu
