#include "common/finalize/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "common/finalize/match_functions.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/symbols/jit_files.h"
#include "common/symbols/module_symbols.h"

namespace sepia::finalize {
namespace {

using result::ModuleKind;
using result::SymbolSource;

class Study {
public:
    Study(const result::Part& part, result::ModuleId module, std::span<const result::LocationId> locations,
          const WantedCode& wanted)
        : part_(part), locations_(locations), wanted_(wanted) {
        findings_.outcome.module = part.modules[module];
    }

    void read_jit_names(symbols::JitFiles& map) {
        map.finish();
        start_from_the_part();
        for (size_t index = 0; index < locations_.size(); ++index) {
            const symbols::JitEntry* entry =
                is_named(index) || is_reused(found_for(index)) ? nullptr : map.find_certain(address(index));
            if (entry == nullptr) continue;
            rename(index, entry, [&] { return symbols::function_of(*entry); });
            module().symbols = SymbolSource::full;
        }
        module().problem = map.problem(std::ranges::any_of(findings_.functions, is_reused));
        findings_.outcome.read_from = module().path;
        findings_.code = read_pieces(map, wanted_);
    }

    void read_files(const OpenModule& open, FileFinder& finder) {
        // A file that the collector could not open has neither an identity nor ELF addresses.
        if (module().file_size == 0 && !module().problem.empty()) return;
        const bool is_still_open = open.image && !open.image->overwritten();
        const elf::SharedImage binary = is_still_open ? open.image : finder.find_binary(module());
        findings_.outcome.replaced =
            !binary && module().kind == ModuleKind::file && os::exists(module().path);

        symbols::DebugIdentity identity{.build_id = module().build_id, .path = module().path};
        elf::SharedImage debug_file;
        bool has_symbols = false;
        if (binary) {
            const elf::ElfFile file(binary);
            identity = symbols::debug_identity(file);
            has_symbols = file.has_section(".symtab");
            if (symbols::has_dwarf(file)) debug_file = binary;
        }
        if (!debug_file) debug_file = finder.find_debug_file(identity, open.root);
        const bool may_mend = binary && !is_still_open && !module().problem.empty();
        if (is_still_open) symbols_ = open.symbols;
        if (debug_file || may_mend || (!is_still_open && has_symbols)) {
            findings_.outcome.read_from = (debug_file ? debug_file : binary)->path();
            start_from_the_part();
            if (lacks_names()) read_names(binary, debug_file);
        }
        if (!wanted_.addresses.empty()) read_code(binary, debug_file);
        if (debug_file && symbols::has_dwarf(elf::ElfFile(debug_file)))
            read_lines(debug_file, open.root, finder);
    }

    void warn(const std::string& text) { findings_.warnings.push_back(module().name + ": " + text); }
    Findings take() { return std::move(findings_); }

private:
    result::Module& module() { return findings_.outcome.module; }
    uint64_t address(size_t index) const { return part_.locations[locations_[index]].address; }
    const symbols::Function& found_for(size_t index) const {
        return findings_.functions[findings_.places[index].function];
    }
    bool is_named(size_t index) const { return found_for(index).named; }
    static bool is_reused(const symbols::Function& function) {
        return function.name == symbols::kReusedAddress;
    }

    bool lacks_names() {
        if (module().symbols != SymbolSource::full || !module().problem.empty()) return true;
        // The collector's own table has said all that it can.
        return symbols_ == nullptr && !std::ranges::all_of(findings_.functions, &symbols::Function::named);
    }

    // `make` is called once for each `key`.
    template <class Make>
    void rename(size_t index, const void* key, Make make) {
        const auto [known, is_new] = ids_.try_emplace(key, findings_.functions.size());
        if (is_new) findings_.functions.push_back(make());
        findings_.places[index].function = known->second;
    }

    void start_from_the_part() {
        findings_.places.resize(locations_.size());
        for (size_t index = 0; index < locations_.size(); ++index) {
            const result::FunctionId id = part_.locations[locations_[index]].function;
            rename(index, &part_.functions[id], [&] { return function_of(part_, id); });
        }
    }

    void read_names(const elf::SharedImage& binary, const elf::SharedImage& debug_file) {
        symbols::ModuleSymbols& symbols = own_symbols_.emplace(module(), binary, debug_file);
        symbols_ = &symbols;
        const bool is_better = symbols.source() > module().symbols;
        const bool mends = binary && !module().problem.empty();
        for (size_t index = 0; index < locations_.size(); ++index) {
            if (is_named(index) && !is_better) continue;
            const symbols::Function& function = symbols.function_at(ElfAddress{address(index)});
            if (function.named || (mends && !is_named(index)))
                rename(index, &function, [&] { return function; });
        }
        if (binary || symbols.source() == SymbolSource::full) module().problem = symbols.problem();
        module().symbols = std::max(module().symbols, symbols.source());
    }

    void read_code(const elf::SharedImage& binary, const elf::SharedImage& debug_file) {
        if (!binary) {
            findings_.code = wanted_.stored;
            return;
        }
        if (symbols_ == nullptr) symbols_ = &own_symbols_.emplace(module(), binary, debug_file);
        findings_.code = read_pieces(binary, *symbols_, wanted_);
    }

    void read_lines(const elf::SharedImage& debug_file, const os::Descriptor* root, FileFinder& finder) {
        symbols::DwarfFile dwarf(debug_file);
        if (const auto& wanted = dwarf.wanted_supplement()) {
            if (const elf::SharedImage found = finder.find_debug_file(*wanted, root)) {
                dwarf.add_supplement(found);
            } else {
                warn(fmt::format(
                    "inlined functions are missing without {}. Run 'sepia finalize --search-dir DIR' "
                    "with the directory that holds it.",
                    wanted->link));
            }
        }
        // One walk of each unit serves both the locations and the code.
        std::vector<uint64_t> addresses;
        if (findings_.code) addresses = instruction_addresses(*findings_.code);
        for (size_t index = 0; index < locations_.size(); ++index) addresses.push_back(address(index));
        std::ranges::sort(addresses);
        symbols::SourceMap sources = symbols::map_sources(dwarf, addresses, [&] {
            std::vector<std::string> paths = finder.find_named(os::base_name(module().path) + ".dwp");
            paths.push_back(module().path + ".dwp");
            if (debug_file->path() != module().path) paths.push_back(debug_file->path() + ".dwp");
            return paths;
        });
        if (debug_file->overwritten()) throw Error(debug_file->path() + " was overwritten while it was read");
        if (!sources.missing_split_file.empty()) {
            warn(fmt::format(
                "inlined functions are missing without split DWARF files such as {}. Put them back "
                "where they were built, or beside {}, or their package at {}.dwp, and run 'sepia finalize'.",
                sources.missing_split_file, debug_file->path(), module().path));
        }
        if (findings_.code) add_lines(*findings_.code, sources, addresses);
        keep_chains_of_locations(sources, addresses);
        match_functions(std::move(sources), findings_);
    }

    void keep_chains_of_locations(symbols::SourceMap& sources, const std::vector<uint64_t>& addresses) const {
        size_t kept = 0;
        for (size_t index = 0; kept < locations_.size(); ++index) {
            if (addresses[index] == address(kept)) sources.chains[kept++].swap(sources.chains[index]);
        }
        sources.chains.resize(kept);
    }

    const result::Part& part_;
    std::span<const result::LocationId> locations_;
    const WantedCode& wanted_;
    std::optional<symbols::ModuleSymbols> own_symbols_;
    symbols::ModuleSymbols* symbols_ = nullptr;
    Findings findings_;
    std::unordered_map<const void*, uint32_t> ids_;
};

}  // namespace

symbols::Function function_of(const result::Part& part, result::FunctionId id) {
    const result::Function& row = part.functions[id];
    return {row.name, row.full_name, part.files[row.file].path, row.line, row.start, row.size, row.named};
}

Findings study_module(const result::Part& part, result::ModuleId module,
                      std::span<const result::LocationId> locations, const WantedCode& wanted,
                      const OpenModule& open, FileFinder& finder) {
    Study study(part, module, locations, wanted);
    const ModuleKind kind = part.modules[module].kind;
    try {
        if (open.jit_files != nullptr) study.read_jit_names(*open.jit_files);
        const bool is_needed = !locations.empty() || !wanted.addresses.empty();
        if (is_needed && (kind == ModuleKind::file || kind == ModuleKind::vdso))
            study.read_files(open, finder);
    } catch (const Error& error) {
        study.warn(std::string(error.what()) + ".");
    } catch (const std::bad_alloc&) {
        study.warn("there is not enough memory to read its debug information.");
    }
    return study.take();
}

}  // namespace sepia::finalize
