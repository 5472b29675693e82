#include "common/symbols/dwarf/source_map.h"

#include <elfutils/version.h>
#include <deque>
#include <filesystem>
#include <unordered_map>

#include "common/os/error.h"
#include "common/symbols/demangle.h"
#include "common/symbols/dwarf/entries.h"
#include "common/symbols/dwarf/entry_names.h"
#include "common/symbols/dwarf/line_table.h"
#include "common/symbols/dwarf/package.h"
#include "common/symbols/dwarf/scopes.h"

namespace sepia::symbols {
namespace {

// DW_AT_GNU_discriminator, which elfutils does not name.
constexpr unsigned kDiscriminatorAttribute = 0x2136;

LineSections line_sections(const DwarfFile& file) {
    return {file.section("line"), file.section("line_str"), file.section("str")};
}

IsCode code_of(const elf::ElfFile& file) {
    std::vector<const elf::Section*> code;
    for (const elf::Section& section : file.sections()) {
        if (section.is_code()) code.push_back(&section);
    }
    return [code](uint64_t address) {
        const auto holds = [&](const elf::Section* section) { return section->holds(ElfAddress{address}); };
        return address != 0 && std::ranges::any_of(code, holds);
    };
}

class SourceReader {
public:
    SourceReader(const DwarfFile& file, std::span<const uint64_t> addresses,
                 const FindPackages& find_packages, SourceDetail detail)
        : file_(file),
          is_for_compilers_(detail == SourceDetail::for_compilers),
          addresses_(addresses),
          find_packages_(find_packages),
          is_code_(code_of(file.elf())),
          sections_(line_sections(file)) {
        map_.chains.resize(addresses.size());
        if (is_for_compilers_) map_.discriminators.resize(addresses.size());
    }

    SourceMap read() {
        for (const auto& [offset, indices] : find_units(file_.handle(), addresses_, is_code_)) {
            Dwarf_Die unit;
            if (dwarf_offdie(file_.handle(), offset, &unit) != nullptr) read_unit(unit, indices);
        }
        return std::move(map_);
    }

private:
    struct UnitFiles {
        LineTable table;
        std::vector<uint32_t> ids;  // In the map; 0 until needed.
    };

    void read_unit(Dwarf_Die& unit, const std::vector<size_t>& indices) {
        std::vector<uint64_t> addresses;
        addresses.reserve(indices.size());
        for (const size_t index : indices) addresses.push_back(addresses_[index]);
        const std::vector<LineRow> rows = files_of(unit.cu).table.find(addresses, is_code_);
        Scopes found = find_scopes(with_functions(unit), addresses, is_code_);

        // Each scope's function, with the place in its outer scope from which it is called.
        std::vector<SourceMap::Frame> calls;
        for (Scope& scope : found.scopes) {
            if (scope.inlined_in == kNoScope) {
                calls.push_back({.function = add_real_function(scope.entry)});
                continue;
            }
            std::optional<Dwarf_Die> origin = follow(scope.entry, DW_AT_abstract_origin);
            calls.push_back({origin ? add_function(*origin, scope.entry) : 0,
                             add_file(scope.entry, DW_AT_call_file),
                             static_cast<uint32_t>(number_of(scope.entry, DW_AT_call_line).value_or(0))});
        }

        for (size_t index = 0; index < indices.size(); ++index) {
            std::vector<SourceMap::Frame>& chain = map_.chains[indices[index]];
            SourceMap::Frame frame{0, rows[index].found ? add_file(unit.cu, rows[index].file) : 0,
                                   starts_openmp_body(found, index, addresses[index]) ? rows[index].first_line
                                                                                      : rows[index].line};
            for (size_t scope = found.innermost[index]; scope != kNoScope;
                 scope = found.scopes[scope].inlined_in) {
                const bool is_inlined = found.scopes[scope].inlined_in != kNoScope;
                frame.function = calls[scope].function;
                // An inlined function whose name is lost counts as its caller's line.
                if (frame.function != 0 || !is_inlined) chain.push_back(frame);
                frame = calls[scope];
            }
            if (chain.empty() && rows[index].found) chain.push_back(frame);
            std::ranges::reverse(chain);
            if (is_for_compilers_)
                add_discriminators(found, calls, found.innermost[index], rows[index], indices[index]);
        }
    }

    // Only the first of the rows there has the line of the directive.
    static bool starts_openmp_body(Scopes& found, size_t index, uint64_t address) {
        if (found.innermost[index] == kNoScope) return false;
        Scope& scope = found.scopes[found.innermost[index]];
        Dwarf_Addr start = 0;
        return scope.inlined_in == kNoScope && dwarf_lowpc(&scope.entry, &start) == 0 && start == address &&
               text_of(scope.entry, DW_AT_name).find("._omp_fn.") != std::string::npos;
    }

    void add_discriminators(Scopes& found, const std::vector<SourceMap::Frame>& calls, size_t innermost,
                            const LineRow& row, size_t index) {
        std::vector<uint32_t>& all = map_.discriminators[index];
        uint32_t discriminator = row.discriminator;
        for (size_t scope = innermost; scope != kNoScope; scope = found.scopes[scope].inlined_in) {
            if (calls[scope].function != 0 || found.scopes[scope].inlined_in == kNoScope)
                all.push_back(discriminator);
            discriminator = number_of(found.scopes[scope].entry, kDiscriminatorAttribute).value_or(0);
        }
        all.resize(map_.chains[index].size());
        std::ranges::reverse(all);
    }

    // With split DWARF, the unit here is a skeleton that has only the lines.
    Dwarf_Die with_functions(Dwarf_Die& unit) {
        uint8_t type = 0;
        Dwarf_Die split{};
        // From 0.191 on, libdw itself would read a package beside the file, and crash on a damaged one.
        const bool may_ask_libdw = !_ELFUTILS_PREREQ(0, 191) || !has_package_beside();
        if (dwarf_cu_info(unit.cu, nullptr, &type, nullptr, may_ask_libdw ? &split : nullptr, nullptr,
                          nullptr, nullptr) != 0 ||
            type != DW_UT_skeleton) {
            return unit;
        }
        if (split.addr == nullptr) split = packaged_unit(unit).value_or(split);
        if (split.addr != nullptr) {
            skeletons_[split.cu] = unit.cu;
            return split;
        }
        map_.missing_split_file =
            text_of(unit, dwarf_hasattr(&unit, DW_AT_dwo_name) ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
        return unit;
    }

    bool has_package_beside() const {
        std::error_code ignored;
        return std::filesystem::exists(
            std::filesystem::weakly_canonical(file_.elf().image()->path(), ignored) += ".dwp", ignored);
    }

    std::optional<Dwarf_Die> packaged_unit(Dwarf_Die& skeleton) {
        if (!packages_) open_packages();
        for (DwarfPackage& package : *packages_) {
            if (const auto split = package.split_unit(file_, skeleton)) return split;
        }
        return std::nullopt;
    }

    void open_packages() {
        packages_.emplace();
        for (const std::string& path : find_packages_()) {
            try {
                if (const elf::SharedImage image = elf::open_image(path)) packages_->emplace_back(image);
            } catch (const Error&) {
                // The next may be sound. If none is, the unit is reported as missing.
            }
        }
    }

    UnitFiles& files_of(Dwarf_CU* unit) {
        if (const auto skeleton = skeletons_.find(unit); skeleton != skeletons_.end())
            unit = skeleton->second;
        const auto [known, is_new] = unit_files_.try_emplace(unit);
        UnitFiles& files = known->second;
        Dwarf_Die entry;
        if (!is_new ||
            dwarf_cu_die(unit, &entry, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) == nullptr) {
            return files;
        }
        const Dwarf* owner = dwarf_cu_getdwarf(unit);
        const bool is_shared = file_.supplement() != nullptr && owner == file_.supplement()->handle();
        Dwarf_Attribute attribute;
        Dwarf_Word offset = 0;
        if ((is_shared || owner == file_.handle()) &&
            dwarf_formudata(dwarf_attr(&entry, DW_AT_stmt_list, &attribute), &offset) == 0) {
            files.table = LineTable(is_shared ? line_sections(*file_.supplement()) : sections_, offset,
                                    text_of(entry, DW_AT_comp_dir));
            files.ids.resize(files.table.file_count());
        }
        return files;
    }

    uint32_t add_file(Dwarf_CU* unit, uint64_t index) {
        UnitFiles& files = files_of(unit);
        if (index >= files.ids.size()) return 0;
        if (files.ids[index] != 0) return files.ids[index];
        const auto [known, is_new] = file_ids_.try_emplace(files.table.path(index), map_.files.size());
        if (is_new) {
            map_.files.push_back(known->first);
            map_.md5s.emplace_back(files.table.md5(index));
        }
        return files.ids[index] = known->second;
    }

    // The index counts in the unit that has the attribute, which after LTO or dwz is not the entry's own.
    uint32_t add_file(Dwarf_Die& entry, unsigned name) {
        Dwarf_Attribute attribute;
        Dwarf_Word index = 0;
        if (dwarf_formudata(dwarf_attr_integrate(&entry, name, &attribute), &index) != 0) return 0;
        return add_file(attribute.cu, index);
    }

    // `use` is `entry` itself, or a call at which it is inlined.
    uint32_t add_function(Dwarf_Die& entry, Dwarf_Die& use) {
        const auto [by_entry, is_new_entry] = entry_ids_.try_emplace(entry.addr, 0);
        if (!is_new_entry) return by_entry->second;
        // Its entries refer to a file of `dwz --dwarf-5`, which is not read.
        if (file_.elf().has_section(".debug_sup")) return 0;
        // Every unit repeats the inline functions that it uses.
        const std::string_view mangled = mangled_name(entry);
        const bool is_global = !mangled.empty() && !may_be_static(mangled);
        if (const auto known = global_ids_.find(mangled); known != global_ids_.end()) {
            return by_entry->second = known->second;
        }

        Function function = names_.of_function(use);
        if (function.name.empty()) return 0;
        function.file = map_.files[add_file(entry, DW_AT_decl_file)];
        function.line = number_of(entry, DW_AT_decl_line).value_or(0);
        const std::string place = is_global ? "" : function.file + ':' + std::to_string(function.line);
        std::string symbol;
        if (is_for_compilers_) symbol = mangled.empty() ? text_of(entry, DW_AT_name) : mangled;
        const auto [known, is_new] =
            function_ids_.try_emplace(function.full_name + '\n' + place + symbol, map_.functions.size());
        if (is_new) map_.functions.push_back({std::move(function), !mangled.empty(), std::move(symbol)});
        if (is_global) global_ids_[mangled] = known->second;
        return by_entry->second = known->second;
    }

    uint32_t add_real_function(Dwarf_Die& entry) {
        const uint32_t id = add_function(entry, entry);
        Function& function = map_.functions[id].function;
        for_each_range(entry, [&](uint64_t start, uint64_t end) {
            if (id == 0 || function.size != 0) return;
            function.start = start;
            function.size = end - start;
        });
        return id;
    }

    const DwarfFile& file_;
    bool is_for_compilers_;
    std::span<const uint64_t> addresses_;
    const FindPackages& find_packages_;
    std::optional<std::deque<DwarfPackage>> packages_;
    IsCode is_code_;
    LineSections sections_;
    EntryNames names_;
    SourceMap map_;
    std::unordered_map<Dwarf_CU*, Dwarf_CU*> skeletons_;
    std::unordered_map<Dwarf_CU*, UnitFiles> unit_files_;
    std::unordered_map<std::string, uint32_t> file_ids_{{"", 0}};
    std::unordered_map<const void*, uint32_t> entry_ids_;
    std::unordered_map<std::string_view, uint32_t> global_ids_;
    std::unordered_map<std::string, uint32_t> function_ids_;
};

}  // namespace

SourceMap map_sources(const DwarfFile& file, std::span<const uint64_t> addresses,
                      const FindPackages& find_packages, SourceDetail detail) {
    return SourceReader(file, addresses, find_packages, detail).read();
}

}  // namespace sepia::symbols
