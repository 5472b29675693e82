#include "common/text/nearest.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "common/text/split.h"

namespace sepia::text {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column < row.size(); ++column) {
            const size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
            diagonal = row[column];
            row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::vector<std::string> nearest(std::string_view typed, const std::vector<std::string>& candidates,
                                 size_t limit) {
    const std::string wanted = lower_case(typed.substr(0, 200));
    const size_t allowed = std::max<size_t>(2, wanted.size() / 3);
    std::vector<std::pair<size_t, std::string>> ranked;
    for (const std::string& candidate : candidates) {
        const std::string name = lower_case(candidate);
        if (wanted.size() >= 3 && name.find(wanted) != std::string::npos) {
            ranked.emplace_back(name.size() - wanted.size(), candidate);
        } else if (name.size() <= wanted.size() + allowed) {
            const size_t distance = edit_distance(wanted, name);
            if (distance <= allowed && distance < wanted.size()) ranked.emplace_back(distance, candidate);
        }
    }
    std::sort(ranked.begin(), ranked.end());
    ranked.erase(std::unique(ranked.begin(), ranked.end()), ranked.end());
    ranked.resize(std::min(limit, ranked.size()));

    std::vector<std::string> names;
    names.reserve(ranked.size());
    for (auto& [distance, name] : ranked) names.push_back(std::move(name));
    return names;
}

std::string unknown_name(std::string_view kind, std::string_view typed,
                         const std::vector<std::string>& known) {
    const auto close = nearest(typed, known, 1);
    if (close.empty()) return fmt::format("unknown {} '{}'. Choose from: {}", kind, typed, join(known, ", "));
    return fmt::format("unknown {} '{}'. Did you mean '{}'?", kind, typed, close.front());
}

}  // namespace sepia::text
