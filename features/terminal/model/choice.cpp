#include "features/terminal/model/choice.h"

#include <fmt/format.h>

#include "common/text/split.h"

namespace sepia::terminal {

Query query_of(const Choice& choice) {
    Query query = choice.query;
    for (const Filter& narrower : choice.runner.filters) {
        // Filters of one key are alternatives.
        std::erase_if(query.filters,
                      [&](const Filter& filter) { return filter.key == narrower.key && !filter.negated; });
        query.filters.push_back(narrower);
    }
    return query;
}

std::string stacks_key(const Choice& choice) {
    return fmt::format("{} {}", static_cast<int>(choice.frames), static_cast<int>(choice.charging.mode));
}

std::string samples_key(const Choice& choice) {
    const Query query = query_of(choice);
    std::string key = fmt::format("{} {} {} {} {}", stacks_key(choice), static_cast<int>(query.weight),
                                  query.is_weight_given, query.inlined, query.event);
    for (const Filter& filter : query.filters) key.append(1, '\0').append(filter_text(filter));
    return key;
}

std::string figures_key(const Choice& choice) {
    return fmt::format("{} {} {}", choice.query.time.from, choice.query.time.to, samples_key(choice));
}

std::vector<std::string> terms_of(const Choice& choice) {
    std::vector<std::string> terms;
    if (!choice.runner.label.empty()) terms.push_back(choice.runner.label);
    for (const Filter& filter : choice.query.filters) terms.push_back(filter_text(filter));
    if (choice.frames != FrameView::mixed)
        terms.emplace_back(choice.frames == FrameView::script ? "script frames" : "native frames");
    if (choice.charging.mode != CallStackMode::all)
        terms.push_back(call_stack_mode_names()[static_cast<size_t>(choice.charging.mode)]);
    if (!choice.query.inlined) terms.emplace_back("inline off");
    return terms;
}

}  // namespace sepia::terminal
