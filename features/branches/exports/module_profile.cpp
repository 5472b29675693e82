#include "features/branches/exports/module_profile.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "analyzer/branch_records/sums.h"
#include "analyzer/query/frames.h"
#include "analyzer/query/sample_walk.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/render.h"
#include "common/finalize/file_finder.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::analyzer::branch_records {
namespace {

constexpr double kLeastPercentMatched = 95;
constexpr uint64_t kFewSamples = 1000;
constexpr size_t kModulesNamed = 8;

result::Module choose_module(const Parts& parts, const std::string& wanted) {
    std::map<std::string, result::Module> chosen;
    std::set<std::string> names;
    std::error_code ignored;
    const std::string path =
        wanted.starts_with('/') ? wanted : std::filesystem::weakly_canonical(wanted, ignored).string();
    parts.for_each([&](const result::Part& part) {
        for (const result::Module& module : part.modules) {
            if (module.kind != result::ModuleKind::file) continue;
            names.insert(module.name);
            // A process's name is the first 15 bytes of its program's.
            const auto runs_it = [&](const result::Process& process) {
                return process.name == module.name.substr(0, 15);
            };
            if (wanted.empty() ? std::ranges::any_of(part.processes, runs_it)
                               : wanted == module.name || path == module.path || wanted == module.build_id)
                chosen.emplace(module_identity(module), module);
        }
    });
    if (chosen.size() == 1) return chosen.begin()->second;

    std::vector<std::string> offered;
    offered.reserve(chosen.size());
    for (const auto& [identity, module] : chosen)
        offered.push_back(module.build_id.empty() ? module.path
                                                  : fmt::format("{} ({})", module.path, module.build_id));
    if (chosen.empty()) offered.assign(names.begin(), names.end());
    if (offered.empty())
        throw Error(parts.name() + " has no samples in any program's file. Collect for longer.");
    if (offered.size() > kModulesNamed) {
        offered.resize(kModulesNamed);
        offered.back() = "and more";
    }
    const std::string problem = wanted.empty()   ? "a profile is of one program or library"
                                : chosen.empty() ? fmt::format("{} has no module '{}'", parts.name(), wanted)
                                                 : fmt::format("'{}' is the name of several files", wanted);
    throw Error(fmt::format("{}. Give --module the name, path or build id of one of: {}.", problem,
                            text::join(offered, ", ")));
}

std::string build_id_at(const std::string& path) {
    try {
        const elf::SharedImage image = elf::open_image(path);
        return image ? elf::ElfFile(image).build_id() : "";
    } catch (const Error&) {
        return "";
    }
}

elf::SharedImage find_very_binary(const result::Module& module, const ModuleOptions& options) {
    if (module.file_size == 0) {
        throw Error(fmt::format(
            "{} could not be read when the result was made: {}. Collect again, or import again with "
            "--search-dir "
            "and the directory of the file{}.",
            module.path, module.problem, module.build_id.empty() ? "" : " with build id " + module.build_id));
    }
    if (elf::SharedImage binary = finalize::FileFinder(options.search_directories).find_binary(module))
        return binary;
    std::string problem = "is gone";
    if (const std::string found = build_id_at(module.path); !found.empty() && found != module.build_id) {
        problem = "now has build id " + found;
    } else if (os::exists(module.path)) {
        problem = "has changed";
    }
    throw Error(fmt::format(
        "the profile is of {}{}, but that file {}. A profile fits only the binary that ran: name the "
        "directory "
        "that holds it with --search-dir, or collect again.",
        module.path, module.build_id.empty() ? "" : " with build id " + module.build_id, problem));
}

void add_records(const Sums& sums, ModuleProfile& profile) {
    const std::string identity = module_identity(profile.module);
    const auto address_of = [&](uint32_t place) {
        return sums.modules[sums.places[place].module].identity == identity ? sums.places[place].address
                                                                            : kElsewhere;
    };
    for (const Block& block : sums.blocks) {
        if (address_of(block.start) != kElsewhere && sums.source_of(block).is_selected)
            profile.blocks[{address_of(block.start), sums.source_of(block).address}] += block.count;
    }
    if (profile.blocks.empty()) return;
    for (const Branch& branch : sums.branches) {
        const AddressPair ends{address_of(branch.from), address_of(branch.to)};
        if (branch.count == 0 || !sums.places[branch.from].is_selected ||
            ends == AddressPair{kElsewhere, kElsewhere})
            continue;
        profile.branches[ends].count += branch.count;
        profile.branches[ends].mispredicted += branch.predictions.wrong;
    }
}

// As the CPU saw it, whatever frames are shown.
const result::Location& native_leaf(const result::Part& part, result::LocationId leaf) {
    for (const size_t stored = part.locations.size() - part.stored_stacks.size(); leaf >= stored;)
        leaf = part.stored_stacks[leaf - stored].location;
    if (part.is_script(leaf) && part.locations[leaf].replaced != 0) leaf = part.locations[leaf].replaced - 1;
    return part.locations[leaf];
}

void add_plain_samples(const Parts& parts, const Query& query, ModuleProfile& profile) {
    const std::string identity = module_identity(profile.module);
    const result::Part* part = nullptr;
    std::vector<bool> is_wanted;
    const auto begin_part = [&](const result::Part& next) {
        part = &next;
        is_wanted.clear();
        for (const result::Module& module : next.modules)
            is_wanted.push_back(module_identity(module) == identity);
    };
    const auto add = [&](const WalkedSample& sample) {
        const result::Location& leaf = native_leaf(*part, sample.row.leaf);
        if (is_wanted[leaf.module]) ++profile.samples[leaf.address];
    };
    walk_samples(parts, query, {.begin_part = begin_part, .sample = add});
}

}  // namespace

void ModuleOptions::declare(Options& options) {
    options.text("module", "NAME",
                 "For bolt and autofdo: the program or library. Default: the one program that ran.", module);
    options.list("search-dir", Placeholder::directory(),
                 "Also look in and below DIR for that file and its debug file. Repeatable.",
                 search_directories);
}

ModuleProfile profile_of_module(const Parts& parts, const Profile& whole, const ModuleOptions& options) {
    if (whole.query.weighs_waits() || whole.query.weighs_bytes() || whole.series.front().unit == Unit::bytes)
        throw Error(
            "a compiler needs to know what ran, not what waited or allocated. Use the CPU samples of 'sepia "
            "collect hotspots'.");
    ModuleProfile profile{.module = choose_module(parts, options.module),
                          .event = whole.series.front().event};
    profile.binary = find_very_binary(profile.module, options);
    add_records(add_up(parts, whole.query), profile);
    if (profile.blocks.empty()) add_plain_samples(parts, whole.query, profile);
    if (profile.blocks.empty() && profile.samples.empty())
        throw Error(
            fmt::format("no selected sample fell in {}. Collect for longer, or name another with --module.",
                        profile.module.name));
    return profile;
}

void judge_matches(const ModuleProfile& profile, uint64_t matched, const std::string& why) {
    uint64_t all = 0;
    for (const auto& [ends, count] : profile.blocks) all += count;
    for (const auto& [address, count] : profile.samples) all += count;
    const std::string noun = profile.blocks.empty() ? "sample" : "branch record";
    if (matched == 0)
        throw Error(fmt::format("no {} in {} can be used, as {}", noun, profile.module.name, why));
    Notes notes;
    if (percent_of(matched, all) < kLeastPercentMatched) {
        notes.push_back(warning(fmt::format("{} of the {} in {} are left out, as {}",
                                            format_percent(percent_of(all - matched, all)),
                                            counted(all, noun), profile.module.name, why)));
    }
    if (matched < kFewSamples) {
        notes.push_back(
            warning(fmt::format("The profile rests on only {}, so warm code will be taken for cold. Collect "
                                "for longer, or with a higher -F.",
                                counted(matched, noun))));
    }
    print_warnings(notes, STDERR_FILENO);
}

}  // namespace sepia::analyzer::branch_records
