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
constexpr int kMatchesGlob = 2;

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
    if (fits(row.name) || fits(row.full_name)) return kMatchesGlob;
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

// glibc's own name for `pattern`: __libc_malloc, or __strlen_avx2. Its memcpy is memmove under another name.
bool is_variant_of(std::string_view pattern, std::string_view name) {
    if (pattern == "memcpy" && is_variant_of("memmove", name)) return true;
    if (name.starts_with("__GI_")) name.remove_prefix(5);
    if (name.starts_with("__libc_")) name.remove_prefix(6);
    if (!name.starts_with('_')) return name == pattern;
    name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
    if (!name.starts_with(pattern)) return false;
    name.remove_prefix(pattern.size());
    const std::string_view suffixes[] = {"_sse", "_ssse", "_avx", "_evex", "_erms", "_fma"};
    return name.empty() || std::ranges::any_of(suffixes, [name](std::string_view suffix) {
               return name.starts_with(suffix);
           });
}

[[noreturn]] void throw_ambiguous(const Profile& profile, const std::string& pattern,
                                  const std::vector<uint32_t>& functions) {
    constexpr size_t kMostListed = 10;
    std::string list;
    for (const uint32_t id : std::span(functions).first(std::min(kMostListed, functions.size()))) {
        const auto& [row, label] = profile.functions[id];
        list += "\n  " + printable(label == row.name && !row.full_name.empty() ? row.full_name : label);
    }
    throw Error(
        fmt::format("--function: '{0}' may mean {1} functions. Name one of them, or take them together with "
                    "a glob such as "
                    "'*{0}*'. The hottest come first:{2}",
                    printable(pattern), functions.size(), list));
}

}  // namespace

std::vector<uint32_t> choose_one_function(const Profile& profile, const std::string& pattern) {
    std::vector<uint64_t> self(profile.functions.size());
    std::vector<uint64_t> weights(profile.functions.size());  // Enough to rank by: its heaviest line's total.
    std::vector<uint32_t> hottest;
    for (const FrameTotal& total : frame_totals(profile, profile.series.front())) {
        const uint32_t id = profile.frames[total.frame].function;
        if (weights[id] == 0) hottest.push_back(id);
        self[id] += total.self.weight;
        weights[id] = std::max({weights[id], total.total.weight, uint64_t{1}});
    }
    if (hottest.empty()) return {};
    if (pattern.empty()) return {static_cast<uint32_t>(std::ranges::max_element(self) - self.begin())};
    std::ranges::stable_sort(hottest, std::greater{}, [&weights](uint32_t id) { return weights[id]; });

    std::vector<uint32_t> chosen;
    std::vector<uint32_t> variants;
    int closest = 1;
    for (const uint32_t id : hottest) {
        const ProfileFunction& function = profile.functions[id];
        const int match = closeness(pattern, function);
        if (match > closest) chosen.clear();
        if (match >= closest) chosen.push_back(id);
        closest = std::max(closest, match);
        if (match == 0 && profile.modules[function.row.module].row.name.starts_with("lib") &&
            is_variant_of(pattern, function.row.name))
            variants.push_back(id);
    }
    if (!variants.empty() && (chosen.empty() || weights[variants.front()] > weights[chosen.front()]))
        return variants;
    if (chosen.empty()) throw_no_match(profile, pattern);
    // The same function in several programs is one.
    const auto is_another = [&](uint32_t id) {
        return profile.functions[id].label != profile.functions[chosen.front()].label;
    };
    if (closest != kMatchesGlob && std::ranges::any_of(chosen, is_another))
        throw_ambiguous(profile, pattern, chosen);
    return chosen;
}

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
    if (own.function.pattern.empty()) return {function_of(totals.front())};

    std::vector<uint32_t> chosen;
    int closest = 1;
    for (const FrameTotal& total : totals) {
        const int match = closeness(own.function.pattern, profile.functions[function_of(total)]);
        if (match > closest) chosen.clear();
        if (match >= closest) chosen.push_back(function_of(total));
        closest = std::max(closest, match);
    }
    // A function that ends in a parallel construct may itself be on no stack.
    const bool is_absent = chosen.empty();
    for (const FrameTotal& total : totals) {
        const std::string origin(outlined_from(profile.functions[function_of(total)].row.name));
        if (is_absent && !origin.empty() && closeness(own.function.pattern, {{.name = origin}}) != 0)
            chosen.push_back(function_of(total));
    }
    if (chosen.empty()) throw_no_match(profile, own.function.pattern);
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
