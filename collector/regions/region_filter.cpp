#include "collector/regions/region_filter.h"

#include <fmt/format.h>

#include "collector/regions/file_symbols.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/symbols/demangle.h"
#include "common/symbols/dwarf/inlined_calls.h"
#include "common/text/nearest.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

using finalize::CodeSource;
using Directories = std::vector<std::string>;

constexpr size_t kMostFilesKept = 128;
constexpr size_t kMostNamesShown = 5;

std::string first_few(const std::set<std::string>& all) {
    std::vector<std::string> names(all.begin(), all.end());
    if (names.size() > kMostNamesShown) {
        names.resize(kMostNamesShown);
        names.emplace_back("others");
    }
    return text::join(names, ", ");
}

// The functions into which the named one was inlined, as far as the files have DWARF.
std::string hosts_of(const RegionName& name, const std::vector<CodeSource>& sources,
                     const Directories& directories) {
    std::set<std::string> hosts;
    for (const CodeSource& source : sources) {
        try {
            const elf::ElfFile file(source.image);
            const elf::SharedImage image =
                symbols::has_dwarf(file)
                    ? source.image
                    : symbols::find_local_debug_file(file, directories, source.root.get());
            if (!image || image->overwritten()) continue;
            hosts.merge(
                symbols::hosts_of_inlined(symbols::DwarfFile(image), name.identifier(),
                                          [&](const auto& function) { return name.matches(function); }));
        } catch (const Error&) {
            continue;
        }
    }
    return first_few(hosts);
}

}  // namespace

RegionFilter::RegionFilter(const std::vector<std::string>& names, Directories search_directories,
                           const ScriptPlaces& scripts)
    : search_directories_(std::move(search_directories)), scripts_(scripts) {
    for (const std::string& name : names) regions_.push_back({RegionName(name)});
}

void RegionFilter::study(CodeModule& module) {
    const CodeSource& source = module.source();
    if (module.regions || !source.image) return;
    auto& ranges = module.regions.emplace();
    ++files_studied_;
    try {
        const FileSymbols file(source, search_directories_);
        for (size_t index = 0; index < regions_.size(); ++index) {
            const size_t before = ranges.size();
            for (const symbols::Symbol& symbol : file.list.symbols) {
                if (!regions_[index].name.matches_symbol(symbol.name)) continue;
                if (const auto offset = file.binary.offset_of(ElfAddress{symbol.start}))
                    ranges.push_back({raw(*offset), raw(*offset) + file.size_of(symbol), index});
            }
            auto& found_in = regions_[index].found_in;
            if (ranges.size() > before && found_in.size() < kMostNamesShown) found_in.push_back(source);
        }
    } catch (const Error&) {
        return;  // The summary tells of a damaged module, if it was sampled.
    }
    if (std::ranges::none_of(regions_, [](const Region& region) { return region.found_in.empty(); })) {
        studied_.clear();
    } else if (studied_.size() < kMostFilesKept) {
        studied_.push_back(source);
    }
}

void RegionFilter::study_program(const std::string& path) {
    CodeModule program({.path = path, .image = elf::open_image(path)});
    study(program);
}

bool RegionFilter::is_in_region(ScriptPlaceId id) {
    return script_verdicts_.find_or_make(static_cast<uint64_t>(id), [&]() -> uint8_t {
        bool is_named = false;
        for (const auto* place = scripts_[id].get(); place != nullptr; place = place->inlined_at.get()) {
            for (Region& region : regions_) {
                if (region.name.matches(*place->function)) is_named = region.is_in_script = true;
            }
        }
        return is_named ? 1 : 0;
    }) != 0;
}

bool RegionFilter::holds_any(AddressSpace& code, std::span<const RuntimeAddress> frames,
                             std::span<const ScriptFrame> scripts) {
    bool holds = false;
    for (const ScriptFrame& frame : scripts) holds |= is_in_region(frame.place);
    for (const RuntimeAddress address : frames) {
        const Mapping* mapping = code.find(address);
        if (mapping == nullptr || !mapping->module->regions) continue;
        const uint64_t offset = mapping->offset_of(address);
        for (const RegionRange& range : *mapping->module->regions) {
            if (offset >= range.start && offset < range.end)
                holds = regions_[range.region].was_sampled = true;
        }
    }
    return holds;
}

void RegionFilter::conclude(Notes& notes) const {
    for (const auto& [name, found_in, was_sampled, is_in_script] : regions_) {
        if (is_in_script) continue;
        if (found_in.empty()) {
            notes.emplace_back(explain_absence(name), Severity::failure);
        } else if (const std::string hosts = hosts_of(name, found_in, search_directories_); !hosts.empty()) {
            notes.push_back(fmt::format(
                "The region '{}' is also inlined into {}, and those calls were not collected. Mark "
                "it __attribute__((noinline)).",
                name.typed(), hosts));
        } else if (!was_sampled) {
            notes.push_back(fmt::format(
                "The region '{}' is in {}, but was never sampled. It did not run while collecting, ran too "
                "briefly, was inlined where it is called, or left the stack by a tail call: then name its "
                "callee too, or build with -fno-optimize-sibling-calls.",
                name.typed(), os::base_name(found_in.front().path)));
        }
    }
}

std::string RegionFilter::explain_absence(const RegionName& name) const {
    if (const std::string hosts = hosts_of(name, studied_, search_directories_); !hosts.empty()) {
        return fmt::format(
            "--region: '{}' was inlined into {}, so it is on no stack. Name one of those, or mark it "
            "__attribute__((noinline)).",
            name.typed(), hosts);
    }
    std::vector<std::string> candidates;
    std::set<std::string> stripped;
    for (const CodeSource& source : studied_) {
        try {
            const FileSymbols file(source, search_directories_);
            if (!file.is_full && source.kind == result::ModuleKind::file)
                stripped.insert(os::base_name(source.path));
            for (const symbols::Symbol& symbol : file.list.symbols) {
                const symbols::Function function = symbols::demangle(symbols::origin_name(symbol.name));
                candidates.push_back(name.has_parameters() ? function.full_name : function.name);
                // It may have been typed, like this, without its scopes.
                if (const size_t scope = function.name.rfind("::");
                    scope != std::string::npos && !name.has_parameters() &&
                    function.name.find('>', scope) == std::string::npos) {
                    candidates.push_back(function.name.substr(scope + 2));
                }
            }
        } catch (const Error&) {
            continue;
        }
    }
    // The first is a stand-in.
    const auto scripts = std::span(scripts_.functions()).subspan(1);
    for (const auto& function : scripts) candidates.push_back(function->name);
    std::vector<std::string> nearest = text::nearest(name.typed(), candidates, kMostNamesShown);
    if (nearest.empty()) nearest = text::nearest(name.identifier(), candidates, kMostNamesShown);

    std::string text =
        fmt::format("--region: no function '{}' is in any file that the target mapped.", name.typed());
    if (!nearest.empty()) text += fmt::format(" The nearest names are: {}.", text::join(nearest, "; "));
    text += files_studied_ > 1 ? " It may have been inlined, or be in a library that was never loaded."
                               : " The target was never sampled, so its libraries and children are unknown.";
    if (!scripts.empty()) text += " A script's function is known only once a sample has met it.";
    if (!stripped.empty()) {
        text += fmt::format(" Only exported names are known in {}: --search-dir DIR finds debug files.",
                            first_few(stripped));
    }
    return text;
}

}  // namespace sepia::collector
