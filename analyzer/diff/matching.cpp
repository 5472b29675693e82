#include "analyzer/diff/matching.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>

#include "analyzer/query/frames.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

// What a frame is matched by, from the strictest on.
using Keys = std::array<std::string, 7>;

struct Candidate {
    MatchedCode code;
    Keys keys;
    std::vector<size_t> runs;  // That hold it, in order.
    uint32_t merged_into = kNone;
};

// "libfoo-1.2.so.3" and "libfoo-1.3.so.4" give the same.
std::string without_version(std::string name) {
    std::erase_if(name, [](char letter) { return letter == '.' || (letter >= '0' && letter <= '9'); });
    return name;
}

// The modules whose addresses mean the same throughout: on both sides, and never rebuilt.
std::set<std::string> unchanged_modules(const ComparedRuns& runs) {
    std::array<std::set<std::string>, 2> by_side;
    std::map<std::string, std::set<std::string>> by_path;
    for (size_t run = 0; run < runs.all.size(); ++run) {
        for (const ProfileModule& module : runs.all[run].profile.modules) {
            if (module.row.kind == result::ModuleKind::jit || module.row.kind == result::ModuleKind::unknown)
                continue;
            by_side[run < runs.base_runs ? 0 : 1].insert(module_identity(module.row));
            by_path[module.row.path + '\0' + module.row.name].insert(module_identity(module.row));
        }
    }
    std::erase_if(by_side[0], [&](const std::string& identity) { return !by_side[1].contains(identity); });
    for (const auto& [path, identities] : by_path) {
        if (identities.size() == 1) continue;
        for (const std::string& identity : identities) by_side[0].erase(identity);
    }
    return by_side[0];
}

Candidate known_by(MatchedCode code, const std::string& key) {
    Candidate candidate{std::move(code)};
    candidate.keys.fill(key);
    return candidate;
}

// For what has no name but its module's. In the end a program is paired with one that is left over.
Candidate known_by_module(MatchedCode code, const result::Module& module) {
    const std::string kind = fmt::format("\1{} ", static_cast<int>(module.kind));
    Candidate candidate = known_by(std::move(code), kind + without_version(module.name));
    candidate.keys.front() = kind + module.name;
    if (module.name.find(".so") == std::string::npos) candidate.keys.back() = kind;
    return candidate;
}

Candidate describe(const Profile& profile, FrameId id, const std::set<std::string>& unchanged) {
    const Frame& frame = profile.frames[id];
    if (frame.kind != FrameKind::code) {
        const std::string name = frame.kind == FrameKind::group ? "all" : frame_label(profile, id);
        return known_by({frame.kind, name, name, name}, "\2" + name);
    }
    const result::Module& module = profile.modules[frame.module].row;
    if (frame.function == kNone)
        return known_by_module({frame.kind, module.name, module.name, module.name, module.name}, module);

    const auto& [function, label] = profile.functions[frame.function];
    const std::string& full_name = function.full_name.empty() ? function.name : function.full_name;
    const MatchedCode code{frame.kind, function.name, full_name, label, module.name};
    if (!function.named) {
        const std::string identity = module_identity(module);
        if (unchanged.contains(identity))
            return known_by(code, fmt::format("\3{} {}", identity, function.start));
        const std::string name = fmt::format("[unnamed in {}]", module.name);
        return known_by_module({frame.kind, name, name, name, module.name, true}, module);
    }
    const std::string file = function.file == kNone ? "" : os::base_name(profile.files[function.file]);
    // A library keeps its name but for the version, and a program may be given any.
    const bool is_program =
        module.kind == result::ModuleKind::file && module.name.find(".so") == std::string::npos;
    const std::string family = is_program ? "" : without_version(module.name);
    const auto key = [](const std::vector<std::string>& words) { return text::join(words, {"\0", 1}); };
    return {code,
            {key({module.name, full_name, file}), key({module.name, full_name}), key({family, full_name}),
             key({full_name, file}), key({module.name, function.name}), full_name, function.name}};
}

// Two that turn up in one run are two functions, and then the key is too loose to tell any of them.
void merge_if_apart(const std::vector<uint32_t>& ids, std::vector<Candidate>& candidates) {
    std::vector<size_t> runs;
    for (const uint32_t id : ids)
        runs.insert(runs.end(), candidates[id].runs.begin(), candidates[id].runs.end());
    std::sort(runs.begin(), runs.end());
    if (std::adjacent_find(runs.begin(), runs.end()) != runs.end()) return;
    for (const uint32_t id : ids) {
        if (id != ids.back()) candidates[id].merged_into = ids.back();
    }
    candidates[ids.back()].runs = std::move(runs);
}

void merge_by_key(size_t level, std::vector<Candidate>& candidates) {
    std::unordered_map<std::string_view, std::vector<uint32_t>> alike;
    for (uint32_t id = 0; id < candidates.size(); ++id) {
        if (candidates[id].merged_into == kNone) alike[candidates[id].keys[level]].push_back(id);
    }
    for (const auto& [key, ids] : alike) {
        if (ids.size() > 1) merge_if_apart(ids, candidates);
    }
}

// The loosest key of a module would be too loose while those that are already paired shared it.
void retire_paired_modules(std::vector<Candidate>& candidates, size_t base_runs) {
    for (Candidate& candidate : candidates) {
        const bool is_paired = candidate.runs.front() < base_runs && candidate.runs.back() >= base_runs;
        if (is_paired && candidate.keys.back().starts_with('\1'))
            candidate.keys.back() = candidate.keys.front();
    }
}

}  // namespace

Matching match_code(const ComparedRuns& runs) {
    const std::set<std::string> unchanged = unchanged_modules(runs);
    Matching matching;
    std::vector<Candidate> candidates;
    std::unordered_map<std::string, uint32_t> by_strictest;
    for (size_t run = 0; run < runs.all.size(); ++run) {
        const Profile& profile = runs.all[run].profile;
        std::vector<uint32_t>& ids = matching.code_of.emplace_back();
        for (FrameId frame = 0; frame < profile.frames.size(); ++frame) {
            Candidate candidate = describe(profile, frame, unchanged);
            const auto [entry, is_new] = by_strictest.try_emplace(candidate.keys.front(), candidates.size());
            if (is_new) candidates.push_back(std::move(candidate));
            std::vector<size_t>& held_by = candidates[entry->second].runs;
            if (held_by.empty() || held_by.back() != run) held_by.push_back(run);
            ids.push_back(entry->second);
        }
    }
    for (size_t level = 1; level < Keys().size(); ++level) {
        if (level + 1 == Keys().size()) retire_paired_modules(candidates, runs.base_runs);
        merge_by_key(level, candidates);
    }

    // A candidate is merged into a later one.
    std::vector<uint32_t> code_of(candidates.size());
    for (size_t id = candidates.size(); id-- > 0;) {
        const uint32_t later = candidates[id].merged_into;
        code_of[id] = later == kNone ? matching.code.size() : code_of[later];
        if (later == kNone) matching.code.push_back(std::move(candidates[id].code));
    }
    for (std::vector<uint32_t>& ids : matching.code_of) {
        for (uint32_t& id : ids) id = code_of[id];
    }
    return matching;
}

}  // namespace sepia::analyzer
