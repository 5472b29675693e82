#include "analyzer/reports/function_choice.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "analyzer/code/outlined.h"
#include "analyzer/query/totals.h"
#include "analyzer/render/characters.h"
#include "common/text/nearest.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr size_t kMostFunctionsInText = 5;
constexpr size_t kMostFunctions = 200;

// "f" for "ns::Type<int>::f<long>".
std::string_view last_name(std::string_view name) {
    size_t start = 0;
    size_t end = name.size();
    int depth = 0;
    for (size_t at = 0; at < name.size(); ++at) {
        if (depth == 0 && name.substr(at).starts_with("::")) {
            start = at + 2;
            end = name.size();
        }
        if (name[at] == '<' && depth++ == 0) end = at;
        if (name[at] == '>' && depth > 0) --depth;
    }
    return name.substr(start, end - start);
}

// The very name wins over a glob, as C++ names hold `*` and `[`; a name without its scope comes last.
int closeness(const std::string& pattern, const ProfileFunction& function) {
    const auto& [row, label] = function;
    if (pattern == row.name || pattern == row.full_name || pattern == label) return 3;
    const auto fits = [&](const std::string& name) {
        return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    };
    if (fits(row.name) || fits(row.full_name)) return 2;
    return row.name.ends_with("::" + pattern) || row.name.ends_with("." + pattern) ||
                   last_name(row.name) == pattern
               ? 1
               : 0;
}

[[noreturn]] void throw_no_match(const Profile& profile, const std::string& pattern) {
    std::vector<std::string> names;
    names.reserve(profile.functions.size());
    for (const ProfileFunction& function : profile.functions) names.push_back(function.row.name);
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    const std::vector<std::string> near = text::nearest(pattern, names);
    const bool has_scripts = std::ranges::any_of(profile.modules, [](const ProfileModule& module) {
        return module.row.kind == result::ModuleKind::script;
    });
    throw Error(
        fmt::format("--function: no {}sample is in a function that matches '{}'. {}{}{}",
                    profile.query.filters.empty() && profile.query.time.is_everything() ? "" : "selected ",
                    printable(pattern),
                    near.empty() ? "See 'sepia report hotspots' for those that there are."
                                 : "Did you mean '" + printable(text::join(near, "', '")) + "'?",
                    profile.query.inlined ? "" : " With --inline off, inlined ones do not count.",
                    has_scripts ? " With --frames native, an interpreter's own functions count too." : ""));
}

}  // namespace

std::vector<uint32_t> choose_functions(const Profile& profile, const Request& request, const CodeOptions& own,
                                       Notes& notes) {
    std::vector<FrameTotal> totals = frame_totals(profile, profile.series.front());
    const auto function_of = [&](const FrameTotal& total) { return profile.frames[total.frame].function; };
    std::erase_if(totals, [&](const FrameTotal& total) { return function_of(total) == kNone; });
    std::ranges::stable_sort(totals, std::greater{}, [&](const FrameTotal& total) {
        return own.ordering.order == Order::self ? std::pair(total.self.weight, total.total.weight)
                                                 : std::pair(total.total.weight, total.self.weight);
    });
    if (totals.empty()) return {};
    if (own.function.empty()) return {function_of(totals.front())};

    std::vector<uint32_t> chosen;
    int closest = 1;
    for (const FrameTotal& total : totals) {
        const int match = closeness(own.function, profile.functions[function_of(total)]);
        if (match > closest) chosen.clear();
        if (match >= closest) chosen.push_back(function_of(total));
        closest = std::max(closest, match);
    }
    // A function that ends in a parallel construct may itself be on no stack.
    const bool is_absent = chosen.empty();
    for (const FrameTotal& total : totals) {
        const std::string origin(outlined_from(profile.functions[function_of(total)].row.name));
        if (is_absent && !origin.empty() && closeness(own.function, {{.name = origin}}) != 0)
            chosen.push_back(function_of(total));
    }
    if (chosen.empty()) throw_no_match(profile, own.function);
    const size_t most = request.is_abridged_text() ? kMostFunctionsInText : kMostFunctions;
    if (chosen.size() > most) {
        notes.push_back(
            {fmt::format("{} functions match, and these are the {} hottest. {}", chosen.size(), most,
                         most < kMostFunctions ? "--limit 0 shows more." : "Use a narrower pattern.")});
        chosen.resize(most);
    }
    add_outlined_bodies(profile, chosen);
    return chosen;
}

}  // namespace sepia::analyzer
