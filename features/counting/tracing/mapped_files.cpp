#include "features/counting/tracing/mapped_files.h"

#include <sys/stat.h>

#include "collector/backends/timer/leak_checkers.h"
#include "common/os/error.h"
#include "common/symbols/elf_symbols.h"
#include "features/counting/tracing/tracee.h"

namespace sepia::counting {
namespace {

constexpr uint64_t kMappedPage = 4096;

auto identity_of(const std::string& path, const std::string& name) {
    struct stat status {};
    ::stat(path.c_str(), &status);
    return std::tuple<uint64_t, uint64_t, Nanoseconds, std::string>(
        status.st_dev, status.st_ino, status.st_ctim.tv_sec * kSecond + status.st_ctim.tv_nsec, name);
}

uint64_t find_loader_hook(const elf::ElfFile& file) {
    const elf::Section* section = file.find_section(".dynsym");
    if (section == nullptr || file.find_segment(PT_INTERP) != nullptr) return 0;
    const symbols::SymbolSection table(file, *section);
    for (size_t index = 0; index < table.size(); ++index) {
        const Elf64_Sym symbol = table.entry(index);
        if (symbol.st_shndx != SHN_UNDEF && table.name(symbol) == "_dl_debug_state") return symbol.st_value;
    }
    return 0;
}

}  // namespace

std::optional<uint64_t> MappedFile::bias_in(const collector::MappingRecord& mapping) const {
    const uint64_t into_page = code.p_offset - raw(mapping.offset);
    if (into_page >= kMappedPage || mapping.length - into_page - code.p_memsz >= kMappedPage)
        return std::nullopt;
    return mapping.start + into_page - code.p_vaddr;
}

MappedFile MappedFiles::study(const elf::SharedImage& image, const std::string& path) const {
    MappedFile mapped;
    for (const PlannedModule& planned : plan_.modules) {
        if (planned.module.path == path && !planned.routines.empty()) mapped.planned = &planned;
    }
    if (!image) return mapped;
    try {
        const elf::ElfFile file(image);
        if (!file.is_64_bit()) return mapped;
        for (const GElf_Phdr& segment : file.segments()) {
            if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
                segment.p_memsz > mapped.code.p_memsz)
                mapped.code = segment;
        }
        for (const PlannedModule& planned : plan_.modules) {
            const result::Module& module = planned.module;
            if (planned.routines.empty() || module.build_id != file.build_id() ||
                module.file_size != image->size() || (module.build_id.empty() && module.path != path) ||
                (mapped.is_as_planned && module.path != path))
                continue;
            mapped.planned = &planned;
            mapped.is_as_planned = true;
        }
        mapped.sets_counter_register = !mapped.is_as_planned && counting::sets_counter_register(file);
        mapped.loader_hook = find_loader_hook(file);
    } catch (const Error&) {
        mapped.is_as_planned = false;
    }
    return mapped;
}

const MappedFile& MappedFiles::find(pid_t tid, const collector::MappingRecord& mapping) {
    // Where it has changed its root, the path is still as we see it.
    std::string path = proc_path(tid, "root") + mapping.path;
    if (::access(path.c_str(), R_OK) != 0) path = mapping.path;
    const auto [known, is_new] = files_.try_emplace(identity_of(path, mapping.path));
    if (is_new) known->second = study(elf::open_image(path), mapping.path);
    return known->second;
}

bool MappedFiles::is_a_tracer(pid_t tid) {
    const std::string path = proc_path(tid, "exe");
    const auto [known, is_new] = tracers_.try_emplace(identity_of(path, ""));
    const elf::SharedImage image = is_new ? elf::open_image(path) : nullptr;
    try {
        if (image)
            known->second =
                collector::timer::is_built_with_leak_checker(path) || imports(elf::ElfFile(image), "ptrace");
    } catch (const Error&) {
        known->second = false;
    }
    return known->second;
}

}  // namespace sepia::counting
