#include "common/finalize/file_finder.h"

#include <fmt/format.h>
#include <sys/auxv.h>

#include <algorithm>

#include "common/os/error.h"
#include "common/os/files.h"

namespace sepia::finalize {
namespace {

bool is_binary_of(const elf::SharedImage& image, const result::Module& module) {
    if (!image) return false;
    try {
        const elf::ElfFile file(image);
        if (module.build_id.empty()) {
            // scp and tar keep whole seconds only.
            const bool same_time = image->modified() == module.modified ||
                                   image->modified() == module.modified / kSecond * kSecond;
            return image->size() == module.file_size && same_time;
        }
        // A debug file has the same build id, and no code.
        const auto is_hollow = [](const elf::Section& section) {
            return section.is_code() && section.header.sh_type == SHT_NOBITS;
        };
        return file.build_id() == module.build_id && std::ranges::none_of(file.sections(), is_hollow);
    } catch (const Error&) {
        return false;
    }
}

// Every 64-bit process under one kernel has the same. Its section headers come last.
elf::SharedImage own_vdso() {
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
    if (header == nullptr) return nullptr;
    const size_t size = header->e_shoff + header->e_shnum * header->e_shentsize;
    return std::make_shared<const elf::Image>(std::string(reinterpret_cast<const char*>(header), size),
                                              "[vdso]");
}

}  // namespace

const symbols::SearchIndex& FileFinder::index() {
    std::call_once(indexed_, [&] { index_.emplace(search_directories_); });
    return *index_;
}

elf::SharedImage FileFinder::find_binary(const result::Module& module) {
    if (module.kind == result::ModuleKind::vdso && !module.build_id.empty()) {
        if (elf::SharedImage image = own_vdso(); is_binary_of(image, module)) return image;
    }
    if (module.kind != result::ModuleKind::file) return nullptr;
    if (elf::SharedImage image = elf::open_image(module.path); is_binary_of(image, module)) return image;
    for (const std::string& path : index().find(module.build_id, os::base_name(module.path))) {
        if (elf::SharedImage image = elf::open_image(path); is_binary_of(image, module)) return image;
    }
    return nullptr;
}

elf::SharedImage FileFinder::find_debug_file(const symbols::DebugIdentity& wanted,
                                             const os::Descriptor* target_root) {
    symbols::DebugFileChoice choice(wanted);
    choice.offer_local_files(search_directories_, target_root);
    if (choice.has_dwarf()) return choice.best();
    for (const std::string& path : index().find(wanted.build_id, os::base_name(wanted.link))) {
        choice.offer(elf::open_image(path));
    }
    if (!choice.has_dwarf()) choice.offer(debuginfod_.fetch(wanted.build_id));
    return choice.best();
}

std::vector<std::string> FileFinder::warnings() const {
    std::vector<std::string> warnings;
    if (index_ && index_->reached_a_limit()) {
        warnings.push_back(
            fmt::format("--search-dir is read to {} entries and {} levels, and there are more. "
                        "Name a directory that is nearer to the files.",
                        symbols::SearchIndex::kMostEntries, symbols::SearchIndex::kDeepest));
    }
    if (!debuginfod_.problem().empty()) warnings.push_back(debuginfod_.problem());
    return warnings;
}

}  // namespace sepia::finalize
