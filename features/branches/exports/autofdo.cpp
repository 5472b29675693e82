#include "features/branches/exports/autofdo.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "common/finalize/file_finder.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/symbols/dwarf/source_map.h"
#include "features/branches/exports/executed_code.h"
#include "features/branches/exports/sample_profile.h"

namespace sepia::analyzer::branch_records {
namespace {

constexpr const char* kBuildAdvice = "Build it with clang -g -fdebug-info-for-profiling, and collect again.";
// Keeps the fractions of a block's samples for each of its instructions.
constexpr uint64_t kCountsForASample = 100;

// How often each instruction ran, up to a factor. All of a basic block ran equally often, and its samples
// are more for being longer, so they are spread evenly: that also gives a count to lines that got none.
std::vector<uint64_t> estimate_executions(std::span<const SeenInstruction> code) {
    std::vector<uint64_t> counts(code.size());
    for (size_t first = 0, end = 0; first < code.size(); first = end) {
        uint64_t samples = 0;
        bool goes_on = true;
        for (; end < code.size() && goes_on && (end == first || !code[end].is_label); ++end) {
            samples += code[end].count;
            goes_on = code[end].flow == arch::Flow::next || code[end].flow == arch::Flow::call;
        }
        const size_t length = end - first;
        std::fill_n(counts.begin() + static_cast<ptrdiff_t>(first), length,
                    (samples * kCountsForASample + length - 1) / length);
    }
    return counts;
}

// The reader splits lines at spaces, and takes a leading digit for a count.
bool is_profile_name(const std::string& name) {
    return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 && name[0] != '#' &&
           name[0] != '[' && name[0] != '!' &&
           std::ranges::none_of(name, [](unsigned char letter) { return letter <= ' '; });
}

class ProfileMaker {
public:
    ProfileMaker(const ModuleProfile& seen, const ExecutedCode& code, const symbols::DwarfFile& dwarf,
                 const symbols::FindPackages& find_packages)
        : seen_(seen), code_(code), has_plain_discriminators_(code.has_symbol("__llvm_fs_discriminator__")) {
        for (const SymbolFunction& function : code.functions()) {
            for (const SeenInstruction& instruction : function.instructions)
                addresses_.push_back(instruction.address);
        }
        sources_ =
            symbols::map_sources(dwarf, addresses_, find_packages, symbols::SourceDetail::for_compilers);
    }

    SampleProfile make() {
        for (const SymbolFunction& function : code_.functions()) add_function(function);
        for (const auto& [ends, taken] : seen_.branches) add_call(ends.first, ends.second, taken.count);
        return std::move(profile_);
    }

    // Of the samples or blocks, those in functions that have lines.
    uint64_t matched() const { return matched_; }

private:
    size_t index_of(uint64_t address) const {
        return std::ranges::lower_bound(addresses_, address) - addresses_.begin();
    }

    // Null where the debug information does not say which function the instruction is of, or where that
    // begins.
    const std::string* name_at(size_t index, size_t depth = 0) const {
        if (index == addresses_.size() || depth >= sources_.chains[index].size()) return nullptr;
        const auto& declared = sources_.functions[sources_.chains[index][depth].function];
        return declared.function.line != 0 && is_profile_name(declared.symbol) ? &declared.symbol : nullptr;
    }

    Discriminator discriminator_at(size_t index, size_t depth) const {
        const uint32_t packed = sources_.discriminators[index][depth];
        return has_plain_discriminators_ ? Discriminator{packed} : unpack_discriminator(packed);
    }

    // Adds `total` to the function and to each inlined call on the way. Null for code that has no line.
    LineSamples* descend(size_t index, uint64_t total) {
        if (name_at(index) == nullptr) return nullptr;
        const auto& chain = sources_.chains[index];
        FunctionSamples* function = &profile_[*name_at(index)];
        for (size_t depth = 0;; ++depth) {
            function->total += total;
            if (chain[depth].line == 0) return nullptr;
            const uint32_t declared = sources_.functions[chain[depth].function].function.line;
            const LineInFunction line{static_cast<uint16_t>(chain[depth].line - declared),
                                      discriminator_at(index, depth).base};
            const std::string* callee = name_at(index, depth + 1);
            if (callee == nullptr) return &function->lines[line];
            function = &function->inlined[{line, *callee}];
        }
    }

    void add_function(const SymbolFunction& function) {
        const std::vector<SeenInstruction>& code = function.instructions;
        const size_t first = index_of(function.start);
        if (code.empty() || name_at(first) == nullptr) return;
        const bool has_records = !seen_.blocks.empty();
        const std::vector<uint64_t> estimates =
            has_records ? std::vector<uint64_t>() : estimate_executions(code);
        const size_t prologue = has_records ? 0 : prologue_length(code, first);
        for (size_t id = 0; id < code.size(); ++id) {
            matched_ += code[id].count - code[id].continued;
            const size_t depth = sources_.chains[first + id].size();
            if (depth == 0 || code[id].is_padding) continue;
            const uint64_t count = (has_records ? code[id].count : estimates[id]) *
                                   discriminator_at(first + id, depth - 1).copies;
            // Totals are by the byte in LLVM's own tools, and its thresholds for inlining expect that.
            const uint64_t total = count * code[id].size;
            if (id < prologue) {
                profile_[*name_at(first)].total += total;
            } else if (LineSamples* line = descend(first + id, total)) {
                line->count = std::max(line->count, count);
            }
        }
        if (!has_records && !is_cold_part(function)) profile_[*name_at(first)].entries += estimates.front();
    }

    // The compiler has no code on the declaration's line when it reads the profile. What was sampled there is
    // spread over the rest of the first block already.
    size_t prologue_length(std::span<const SeenInstruction> code, size_t first) const {
        size_t id = 0;
        for (; id + 1 < code.size() && code[id].flow == arch::Flow::next && !code[id + 1].is_label; ++id) {
            const auto& chain = sources_.chains[first + id];
            if (chain.size() != 1 || chain[0].line != sources_.functions[chain[0].function].function.line)
                break;
        }
        return id;
    }

    static bool is_cold_part(const SymbolFunction& function) {
        return function.name.find(".cold") != std::string_view::npos;
    }

    // A jump to the start of another function is a tail call.
    void add_call(uint64_t from, uint64_t to, uint64_t count) {
        const SymbolFunction* callee = code_.function_at(to);
        if (callee == nullptr || callee->start != to || callee->instructions.empty() || is_cold_part(*callee))
            return;
        const std::string* name = name_at(index_of(to));
        const SymbolFunction* caller = code_.function_at(from);
        const SeenInstruction* call = caller == nullptr ? nullptr : caller->branch_at(from);
        if (name == nullptr || (caller != nullptr && call == nullptr) ||
            (caller == callee && call->flow != arch::Flow::call))
            return;
        profile_[*name].entries += count;
        if (LineSamples* line = call == nullptr ? nullptr : descend(index_of(call->address), 0))
            line->callees[*name] += count;
    }

    const ModuleProfile& seen_;
    const ExecutedCode& code_;
    bool has_plain_discriminators_;
    std::vector<uint64_t> addresses_;
    symbols::SourceMap sources_;
    SampleProfile profile_;
    uint64_t matched_ = 0;
};

elf::SharedImage file_with_dwarf(const elf::ElfFile& binary, const result::Module& module,
                                 finalize::FileFinder& finder) {
    if (symbols::has_dwarf(binary)) return binary.image();
    elf::SharedImage found = finder.find_debug_file(symbols::debug_identity(binary), nullptr);
    if (found && symbols::has_dwarf(elf::ElfFile(found))) return found;
    throw Error(
        fmt::format("{} has no debug information, and this profile is by source line. {} If it has a debug "
                    "file, name its directory with --search-dir.",
                    module.name, kBuildAdvice));
}

}  // namespace

void write_autofdo(const Parts& parts, const Profile& whole, Output& output, const ModuleOptions& options) {
    const ModuleProfile seen = profile_of_module(parts, whole, options);
    const elf::ElfFile binary(seen.binary);
    if (binary.has_section(".pseudo_probe")) {
        throw Error(
            fmt::format("{} was built with -fpseudo-probe-for-profiling, whose profiles are not by line. {}",
                        seen.module.name, kBuildAdvice));
    }
    finalize::FileFinder finder(options.search_directories);
    symbols::DwarfFile dwarf(file_with_dwarf(binary, seen.module, finder));
    if (const auto& wanted = dwarf.wanted_supplement()) {
        if (const elf::SharedImage found = finder.find_debug_file(*wanted, nullptr))
            dwarf.add_supplement(found);
    }
    const ExecutedCode code(seen, binary.has_section(".symtab") ? binary : dwarf.elf());
    ProfileMaker maker(seen, code, dwarf, [&] {
        std::vector<std::string> paths = finder.find_named(os::base_name(seen.module.path) + ".dwp");
        paths.push_back(seen.binary->path() + ".dwp");
        return paths;
    });
    const SampleProfile profile = maker.make();
    judge_matches(seen, maker.matched() == 0 ? 0 : maker.matched() + code.in_stubs(),
                  fmt::format("their functions lack debug information. {}", kBuildAdvice));
    write_sample_profile(profile, output);
}

}  // namespace sepia::analyzer::branch_records
