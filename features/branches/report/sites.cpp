#include "features/branches/report/sites.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analyzer/query/own_line.h"
#include "common/finalize/file_finder.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/result/code.h"

namespace sepia::analyzer::branch_records {
namespace {

constexpr uint64_t kTwoInstructions = 30;  // Bytes, at most.

// From the result, or else from the binary that ran.
class ModuleBytes {
public:
    ModuleBytes(const Module& module, finalize::FileFinder& finder) : module_(module), finder_(finder) {
        try {
            if (!module.part_path.empty()) stored_ = result::read_code(module.part_path, module.id);
        } catch (const Error&) {
            // The binary may still be there, and `report asm` tells of the damage.
        }
    }

    std::vector<arch::MachineInstruction> decode_at(uint64_t address) {
        if (stored_) {
            for (const result::CodePiece& piece : stored_->pieces) {
                if (!piece.holds(address)) continue;
                return arch::decode_instructions(
                    std::string_view(piece.bytes).substr(address - piece.start, kTwoInstructions), address,
                    stored_->is_64_bit);
            }
        }
        // Without a size the collector could not read it, and its addresses are offsets.
        if (!std::exchange(has_searched_, true) && module_.row.file_size != 0) {
            if (const elf::SharedImage image = finder_.find_binary(module_.row)) binary_.emplace(image);
        }
        if (!binary_) return {};
        return arch::decode_instructions(binary_->read(ElfAddress{address}, kTwoInstructions), address,
                                         binary_->is_64_bit());
    }

private:
    const Module& module_;
    finalize::FileFinder& finder_;
    std::optional<result::ModuleCode> stored_;
    std::optional<elf::ElfFile> binary_;
    bool has_searched_ = false;
};

SiteKind kind_of(std::span<const arch::MachineInstruction> code) {
    if (code.empty()) return SiteKind::unknown;
    switch (code[0].flow) {
        case Flow::branch:
            return SiteKind::conditional;
        case Flow::jump:
            return code[0].target ? SiteKind::jump : SiteKind::indirect_jump;
        case Flow::call:
            return code[0].target ? SiteKind::call : SiteKind::indirect_call;
        case Flow::stop:
            return SiteKind::function_return;
        default:
            // AMD names the comparison that it fused with a branch.
            return code.size() > 1 && code[1].flow == Flow::branch ? SiteKind::conditional : SiteKind::other;
    }
}

// How many blocks hold each address.
class Coverage {
public:
    explicit Coverage(const Sums& sums) {
        for (const Block& block : sums.blocks) {
            const Place& first = sums.places[block.start];
            from_here_[{first.module, first.address}] += block.count;
            from_here_[{first.module, sums.source_of(block).address + 1}] -= block.count;
        }
        uint64_t open = 0;
        for (auto& [address, change] : from_here_) change = open += change;
    }

    uint64_t at(const Place& place) const {
        const auto after = from_here_.upper_bound({place.module, place.address});
        return after == from_here_.begin() ? 0 : std::prev(after)->second;
    }

private:
    std::map<std::pair<uint32_t, uint64_t>, uint64_t> from_here_;
};

std::vector<Site> group_by_source(const Sums& sums) {
    std::vector<Site> sites(sums.places.size());
    for (uint32_t id = 0; id < sums.branches.size(); ++id) {
        const Branch& branch = sums.branches[id];
        if (branch.count == 0 || !sums.places[branch.from].is_selected) continue;
        Site& site = sites[branch.from];
        site.place = branch.from;
        site.count += branch.count;
        site.predictions += branch.predictions;
        site.branches.push_back(id);
    }
    for (const Block& block : sums.blocks) sites[sums.branches[block.branch].from].exits += block.count;
    std::erase_if(sites, [](const Site& site) { return site.count == 0; });
    std::ranges::stable_sort(sites, std::greater{}, &Site::count);
    return sites;
}

}  // namespace

std::string kind_name(SiteKind kind) {
    constexpr const char* kNames[] = {"",     "conditional",   "jump",   "indirect jump",
                                      "call", "indirect call", "return", "other"};
    return kNames[static_cast<size_t>(kind)];
}

Sites find_sites(const Sums& sums, const std::vector<std::string>& search_directories) {
    Sites sites{group_by_source(sums)};
    const Coverage coverage(sums);
    finalize::FileFinder finder(search_directories);
    std::map<uint32_t, ModuleBytes> modules;
    for (Site& site : sites.all) {
        const Place& place = sums.places[site.place];
        const Module& module = sums.modules[place.module];
        const auto code =
            modules.try_emplace(place.module, module, finder).first->second.decode_at(place.address);
        site.kind = kind_of(code);
        site.has_fixed_slot = !code.empty() && code[0].slot;
        site.executions = coverage.at(place);
        std::ranges::stable_sort(site.branches, std::greater{},
                                 [&](uint32_t id) { return sums.branches[id].count; });
        sites.count += site.count;
        sites.predictions += site.predictions;
        if (code.empty() && module.row.kind == result::ModuleKind::file) sites.without_code += site.count;
    }
    return sites;
}

std::string source_line_of(const Place& place) {
    return source_line_text(place.file, place.line);
}

std::string short_line_of(const Place& place) {
    if (place.file.empty() || place.line == 0) return fmt::format("{:#x}", place.address);
    return fmt::format("{}:{}", os::base_name(place.file), place.line);
}

}  // namespace sepia::analyzer::branch_records
