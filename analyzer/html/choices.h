// What the page offers to weigh by.
#pragma once

#include "analyzer/html/payload.h"
#include "analyzer/query/profile.h"

namespace sepia::analyzer {

struct PageChoice {
    std::string label;
    std::string name;              // In a link.
    std::vector<uint32_t> series;  // They are added up.
    // What asks a report for the same.
    std::string event;
    Weight weight = Weight::cpu;
};

struct PageChoices {
    std::vector<PageChoice> all;
    size_t first = 0;  // What the user asked for.
};

// `profile` has every event.
PageChoices choices_of(const Parts& parts, const Profile& profile, const Query& asked);

// With the series that they refer to.
void write_choices(const PageChoices& choices, const Profile& profile, Payload& payload);

}  // namespace sepia::analyzer
