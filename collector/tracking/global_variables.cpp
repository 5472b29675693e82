#include "collector/tracking/global_variables.h"

#include <algorithm>

#include "common/os/error.h"
#include "common/symbols/debug_files.h"
#include "common/symbols/demangle.h"

namespace sepia::collector {
namespace {

template <class Add>
void for_each_object(const elf::ElfFile& file, Add add) {
    const elf::Section* table = file.find_section(".symtab");
    if (table == nullptr) table = file.find_section(".dynsym");
    Elf_Data* data = table == nullptr ? nullptr : elf_getdata(table->handle, nullptr);
    GElf_Sym symbol{};
    for (int index = 0; data != nullptr && gelf_getsym(data, index, &symbol) != nullptr; ++index) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_size == 0 || symbol.st_shndx == SHN_UNDEF)
            continue;
        if (const char* name = elf_strptr(file.handle(), table->header.sh_link, symbol.st_name))
            add(symbol, name);
    }
}

}  // namespace

GlobalVariables::File GlobalVariables::read(const elf::SharedImage& image) const {
    File read;
    const auto add = [&read](const GElf_Sym& symbol, std::string_view name) {
        read.variables.push_back(
            {symbol.st_value, symbol.st_size, std::string(name.substr(0, name.find('@')))});
    };
    try {
        if (image->overwritten()) return {};
        const elf::ElfFile file(image);
        for (const GElf_Phdr& segment : file.segments()) {
            if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0)
                read.code_segments.push_back(segment);
        }
        const elf::SharedImage debug =
            file.has_section(".symtab") ? nullptr : symbols::find_local_debug_file(file, search_directories_);
        if (debug != nullptr) for_each_object(elf::ElfFile(debug), add);
        if (read.variables.empty()) for_each_object(file, add);
    } catch (const Error&) {
        return {};  // A damaged file costs only its names.
    }
    std::stable_sort(read.variables.begin(), read.variables.end(),
                     [](const Variable& one, const Variable& other) { return one.start < other.start; });
    return read;
}

const std::string* GlobalVariables::find_beside(const Mapping& mapping, RuntimeAddress address) {
    const elf::SharedImage& image = mapping.module->source().image;
    if (image == nullptr) return nullptr;
    const auto [entry, added] = files_.try_emplace(image);
    if (added) entry->second = read(image);
    File& file = entry->second;

    // All of a file's segments are moved by the same amount, so its code tells where its data is.
    const auto segment =
        std::find_if(file.code_segments.begin(), file.code_segments.end(), [&](const GElf_Phdr& code) {
            return code.p_offset < mapping.offset_of(mapping.end) &&
                   mapping.offset < code.p_offset + code.p_filesz;
        });
    if (segment == file.code_segments.end()) return nullptr;
    const uint64_t in_file = mapping.offset_of(address) - segment->p_offset + segment->p_vaddr;

    const auto next =
        std::partition_point(file.variables.begin(), file.variables.end(),
                             [&](const Variable& variable) { return variable.start <= in_file; });
    if (next == file.variables.begin() || in_file - next[-1].start >= next[-1].size) return nullptr;
    Variable& variable = next[-1];
    if (!std::exchange(variable.demangled, true)) variable.name = symbols::demangle(variable.name).full_name;
    return &variable.name;
}

const std::string* GlobalVariables::find(const AddressSpace& code, RuntimeAddress address) {
    // Writable data follows its file's code. Constants may come before it.
    const std::vector<Mapping>& mappings = code.mappings();
    const auto next = std::partition_point(mappings.begin(), mappings.end(),
                                           [&](const Mapping& mapping) { return mapping.start <= address; });
    const std::string* name = next == mappings.begin() ? nullptr : find_beside(next[-1], address);
    return name == nullptr && next != mappings.end() ? find_beside(*next, address) : name;
}

}  // namespace sepia::collector
