#include "analyzer/html/choices.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/code/listing.h"
#include "analyzer/query/event_choice.h"
#include "analyzer/render/weight_words.h"
#include "common/result/heap.h"
#include "common/text/shell.h"

namespace sepia::analyzer {
namespace {

// By ThreadState, as page/tracks.js has them.
constexpr const char* kStateNames[] = {"running", "runnable", "blocked"};

// What was held then. Its samples all lie at that moment.
bool is_of_one_moment(const result::Event& event) {
    return event.heap == result::HeapRole::peak || event.heap == result::HeapRole::live;
}

std::vector<PageChoice> series_choices(const Profile& profile) {
    std::vector<PageChoice> choices;
    const auto offer = [&choices](const PageChoice& choice) {
        const auto same = std::ranges::find(choices, choice.label, &PageChoice::label);
        if (same == choices.end()) return choices.push_back(choice);
        same->series.push_back(choice.series.front());
    };
    const bool has_waits = std::ranges::any_of(profile.series, is_wait, &Series::event);
    for (uint32_t id = 0; id < profile.series.size(); ++id) {
        const Series& series = profile.series[id];
        const bool is_mapped =
            series.unit == Unit::bytes && memory_of(series.event) == result::Memory::mapped;
        if ((!is_sampled(series.event) || is_mapped) && series.unfiltered.samples == 0) continue;
        const bool is_time = series.unit == Unit::nanoseconds;
        const std::string& event = is_time ? series.event.name : series.label;
        if (series.event.state == result::ThreadState::blocked) {
            offer({weight_noun(series), "wait", {id}, "", Weight::wait});
        } else {
            offer({weight_noun(series), event, {id}, event});
        }
        if (has_waits && is_time) offer({"wall time", "wall", {id}, "", Weight::wall});
    }
    return choices;
}

// The one whose samples the timeline draws for it: for the bytes held at a moment, the allocations.
size_t drawn_choice(const std::vector<PageChoice>& choices, const Profile& profile, size_t index) {
    const result::Event& event = profile.series[choices[index].series.front()].event;
    const auto drawn = std::ranges::find_if(choices, [&](const PageChoice& other) {
        const result::Event& allocations = profile.series[other.series.front()].event;
        return allocations.heap == result::HeapRole::allocated && allocations.group == event.group;
    });
    return is_of_one_moment(event) && drawn != choices.end() ? drawn - choices.begin() : index;
}

std::string options_of(const PageChoice& choice) {
    std::string event = choice.event.empty() ? "" : "--event " + text::shell_word(choice.event);
    if (choice.weight == Weight::cpu) return event;
    return fmt::format("{}{}--weight {}", event, event.empty() ? "" : " ",
                       weight_names()[static_cast<size_t>(choice.weight)]);
}

}  // namespace

PageChoices choices_of(const Parts& parts, const Profile& profile, const Query& asked) {
    PageChoices choices{series_choices(profile)};
    std::vector<PageChoice>& all = choices.all;
    if (all.empty()) return choices;
    const Series wanted = run_query(parts, {.event = asked.event, .weight = asked.weight}).series.front();
    const auto is_wanted = [&](const PageChoice& choice) {
        return choice.name == wanted.label || (!asked.weighs_waits() && choice.name == wanted.event.name);
    };
    choices.first = (std::ranges::find_if(all, is_wanted) - all.begin()) % all.size();

    // Of the chosen event. A wait is stored in slices and sums, so their number says nothing.
    const bool waits = asked.weighs_waits() || is_wait(wanted.event);
    const PageChoice counted = all[drawn_choice(all, profile, waits ? 0 : choices.first)];
    if (is_wait(profile.series[counted.series.front()].event)) return choices;
    all.push_back({"samples of " + counted.event, "samples", counted.series, counted.event, Weight::samples});
    if (asked.weight == Weight::samples && !waits) choices.first = all.size() - 1;
    return choices;
}

void write_choices(const PageChoices& choices, const Profile& profile, Payload& payload) {
    const auto choice_json = [&](const PageChoice& choice) {
        const Series& series = profile.series[choice.series.front()];
        const bool counts_samples = choice.weight == Weight::samples;
        const char* unit = counts_samples                     ? "count"
                           : series.unit == Unit::nanoseconds ? "time"
                           : series.unit == Unit::bytes       ? "bytes"
                                                              : "count";
        return fmt::format(
            R"({{"label":{},"name":{},"options":{},"unit":"{}","series":{},"countsSamples":{},"isMoment":{},"drawn":{},"skid":{}}})",
            json_name(choice.label), json_name(choice.name), json_name(options_of(choice)), unit,
            json_array(choice.series, json_id), counts_samples, is_of_one_moment(series.event),
            drawn_choice(choices.all, profile, &choice - choices.all.data()),
            json_name(is_wait(series.event) || series.unit == Unit::bytes ? "" : skid_warning(series.event)));
    };
    payload.add_member("choices", json_array(choices.all, choice_json));
    payload.add_member("firstChoice", std::to_string(choices.first));
    payload.add_member("series", json_array(profile.series, [](const Series& series) {
                           const auto state =
                               std::min(static_cast<size_t>(series.event.state), std::size(kStateNames) - 1);
                           return fmt::format(R"({{"state":"{}","isTime":{}}})", kStateNames[state],
                                              series.unit == Unit::nanoseconds);
                       }));
}

}  // namespace sepia::analyzer
