#include "collector/tracking/module_registry.h"

#include <fmt/format.h>
#include <sys/auxv.h>

#include <cstring>

#include "collector/tracking/live_process.h"
#include "common/os/error.h"

namespace sepia::collector {
namespace {

constexpr size_t kUnusedFilesKept = 256;

// Anonymous memory that is shared, or in huge pages, has an inode too.
bool is_anonymous(const MappingRecord& mapping) {
    const std::string& path = mapping.path;
    return mapping.inode == 0 || !path.starts_with('/') || path.starts_with("//anon") ||
           path.starts_with("/dev/zero") || path.starts_with("/anon_hugepage") || path.starts_with("/SYSV");
}

bool starts_like_elf(const elf::Image& image) {
    std::byte magic[SELFMAG];
    return image.read(FileOffset{0}, magic) && std::memcmp(magic, ELFMAG, SELFMAG) == 0;
}

}  // namespace

std::string own_vdso() {
    const auto* start = reinterpret_cast<const char*>(::getauxval(AT_SYSINFO_EHDR));
    if (start == nullptr) return "";
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(start);
    return {start, header.e_shoff + size_t{header.e_shnum} * header.e_shentsize};
}

SharedModule ModuleRegistry::module_for(uint32_t tid, const MappingRecord& mapping) {
    if (mapping.path == "[vdso]") return vdso_module(tid, mapping);
    return is_anonymous(mapping) ? nullptr : file_module(tid, mapping);
}

SharedModule ModuleRegistry::file_module(uint32_t tid, const MappingRecord& mapping) {
    if (files_.size() > files_after_closing_ + kUnusedFilesKept) close_unused_files();
    SharedModule& known = files_[{mapping.device, mapping.inode, mapping.generation}];
    if (known && known->source().image && !known->source().image->overwritten()) return known;

    finalize::CodeSource source{.path = live::mapped_path(mapping), .root = root_of(tid)};
    if (os::Descriptor file = live::open_mapped_file(tid, mapping, source.problem)) {
        source.image = std::make_shared<elf::Image>(std::move(file), source.path);
    } else if (known && !known->source().image) {
        return known;
    }
    // JITs that keep code unwritable map a file without a name twice.
    if (source.image ? source.path != mapping.path && !starts_like_elf(*source.image)
                     : source.path.starts_with("/memfd:")) {
        return nullptr;
    }
    return known = std::make_shared<CodeModule>(std::move(source), search_directories_);
}

SharedModule ModuleRegistry::vdso_module(uint32_t tid, const MappingRecord& mapping) {
    const bool is_32_bit = mapping.start <= UINT32_MAX;
    SharedModule& known = is_32_bit ? vdso_32_ : vdso_64_;
    if (known && known->source().image) return known;

    finalize::CodeSource source{.kind = result::ModuleKind::vdso, .path = "[vdso]"};
    std::string bytes = is_32_bit ? live::read_memory(tid, mapping.start, mapping.length) : own_vdso();
    if (bytes.empty()) {
        source.problem = "it could not be read";
    } else {
        source.image = std::make_shared<elf::Image>(std::move(bytes), source.path);
    }
    return known = std::make_shared<CodeModule>(std::move(source), search_directories_);
}

SharedModule ModuleRegistry::new_jit_module(uint32_t pid, uint32_t tid, os::Descriptor dump) {
    return std::make_shared<CodeModule>(finalize::CodeSource{
        .kind = result::ModuleKind::jit,
        .path = fmt::format("/tmp/perf-{}.map", live::innermost_pid(tid).value_or(pid)),
        .pid = pid,
        .root = root_of(tid),
        .jit_dump = dump ? std::make_shared<os::Descriptor>(std::move(dump)) : nullptr,
    });
}

std::shared_ptr<os::Descriptor> ModuleRegistry::root_of(uint32_t tid) {
    const std::string key = live::foreign_root_key(tid);
    if (key.empty()) return nullptr;
    std::erase_if(roots_, [](const auto& entry) { return entry.second.expired(); });
    if (auto known = roots_[key].lock()) return known;
    auto root = std::make_shared<os::Descriptor>(live::open_root(tid));
    if (!*root) return nullptr;
    roots_[key] = root;
    return root;
}

// A configure script runs thousands of programs once each.
void ModuleRegistry::close_unused_files() {
    std::erase_if(files_, [](const auto& entry) {
        return !entry.second || (entry.second.use_count() == 1 && !entry.second->source_id);
    });
    files_after_closing_ = files_.size();
}

}  // namespace sepia::collector
