#include "collector/tracking/module_registry.h"

#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include <cstring>
#include <utility>

#include "collector/tracking/live_process.h"
#include "common/os/error.h"

namespace sepia::collector {
namespace {

constexpr size_t kUnusedFilesKept = 256;
constexpr Nanoseconds kBetweenSweeps = 250 * kMillisecond;
constexpr Nanoseconds kLongestBetweenChecks = 1500 * kMillisecond;
// A build runs its compiler again and again, and each time would cost its unwind tables and symbols anew.
constexpr Nanoseconds kKeptOnOtherMounts = 2 * kSecond;
constexpr uint64_t kRoomForCopies = 128 << 20;

bool is_copy(const SharedModule& module) {
    return module && module->source().image && module->source().image->descriptor() < 0;
}

bool starts_like_elf(const elf::Image& image) {
    std::byte magic[SELFMAG];
    return image.read(FileOffset{0}, magic) && std::memcmp(magic, ELFMAG, SELFMAG) == 0;
}

}  // namespace

bool names_anonymous_memory(std::string_view path) {
    return !path.starts_with('/') || path.starts_with("//anon") || path.starts_with("/dev/zero") ||
           path.starts_with("/anon_hugepage") || path.starts_with("/SYSV");
}

std::string own_vdso() {
    const auto* start = reinterpret_cast<const char*>(::getauxval(AT_SYSINFO_EHDR));
    if (start == nullptr) return "";
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(start);
    return {start, header.e_shoff + size_t{header.e_shnum} * header.e_shentsize};
}

ModuleRegistry::ModuleRegistry(std::vector<std::string> search_directories)
    : search_directories_(std::move(search_directories)) {
    // The rest are for events, debug files, and the files that the writing thread has yet to let go of.
    if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) most_open_files_ = limit.rlim_cur / 3;
}

SharedModule ModuleRegistry::module_for(uint32_t tid, const MappingRecord& mapping) {
    if (mapping.path == "[vdso]") return vdso_module(tid, mapping);
    return mapping.inode == 0 || names_anonymous_memory(mapping.path) ? nullptr : file_module(tid, mapping);
}

// It stays open, unless that could stand in the target's way at once, or use up our descriptors.
elf::SharedImage ModuleRegistry::keep(elf::SharedImage image, MountKind mount) {
    const bool should_close = mount == MountKind::fresh || files_.size() > most_open_files_;
    if (!should_close || bytes_copied_ + image->size() > kRoomForCopies) return image;
    elf::SharedImage copy = image->copy_to_memory();
    if (!copy) return image;
    bytes_copied_ += copy->size();
    return copy;
}

SharedModule ModuleRegistry::file_module(uint32_t tid, const MappingRecord& mapping) {
    if (files_.size() > files_after_sweep_ + kUnusedFilesKept) sweep();
    File& file = files_[{mapping.device, mapping.inode, mapping.generation}];
    file.last_used = now_;
    const elf::SharedImage known = file.module ? file.module->source().image : nullptr;
    if (known && !is_copy(file.module) && !known->overwritten()) return file.module;

    finalize::CodeSource source{.path = live::mapped_path(mapping), .root = root_of(tid)};
    if (os::Descriptor opened = live::open_mapped_file(tid, mapping, source.problem)) {
        source.image = std::make_shared<elf::Image>(std::move(opened), source.path);
    } else if (file.module && (!known || (is_copy(file.module) && mapping.generation != 0))) {
        return file
            .module;  // Without a generation, the inode of a file that is closed may be another's by now.
    }
    // JITs that keep code unwritable map a file without a name twice.
    if (source.image ? source.path != mapping.path && !starts_like_elf(*source.image)
                     : source.path.starts_with("/memfd:")) {
        return nullptr;
    }
    if (source.image) {
        if (is_copy(file.module) && known->path() == source.path && known->size() == source.image->size() &&
            known->modified() == source.image->modified())
            return file.module;
        const bool is_in_container = source.root && !live::shares_our_mounts(tid);
        file.mount = mounts_.kind_of(source.image->descriptor(), is_in_container ? source.root->get() : -1);
        source.image = keep(source.image, file.mount);
    }
    if (file.module) replaced_.push_back({std::move(file.module), file.mount});
    return file.module = std::make_shared<CodeModule>(std::move(source), search_directories_);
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
    // After a chroot it would keep the target's own mount busy, even for files that were mapped before.
    if (live::shares_our_mounts(tid) && mounts_.kind_of(root->get(), -1) == MountKind::fresh) return nullptr;
    roots_[key] = root;
    return root;
}

void ModuleRegistry::sweep() {
    size_t unused = 0;
    const auto goes = [&](File& file, bool is_replaced) {
        if (!file.module) return true;
        if (file.module.use_count() > 1) {
            file.last_used = now_;
            return false;
        }
        const elf::SharedImage& image = file.module->source().image;
        // A configure script runs thousands of programs once each.
        const bool is_one_too_many = now_ != file.last_used && ++unused > kUnusedFilesKept;
        const bool is_on_other_mount =
            file.mount != MountKind::root && now_ - file.last_used >= kKeptOnOtherMounts;
        const auto is_deleted = [&] {
            // The longer a file has outlived its last process, the less likely it is about to go.
            if (now_ - file.last_checked < std::min((now_ - file.last_used) / 2, kLongestBetweenChecks))
                return false;
            file.last_checked = now_;
            return image && image->is_deleted();
        };
        if (!is_replaced && !is_one_too_many && !is_on_other_mount && !is_deleted()) return false;
        if (file.module->source_id) spent_.push_back(*file.module->source_id);
        if (is_copy(file.module)) bytes_copied_ -= image->size();
        return true;
    };
    for (auto file = files_.begin(); file != files_.end();)
        file = goes(file->second, false) ? files_.erase(file) : std::next(file);
    std::erase_if(replaced_, [&](File& file) { return goes(file, true); });
    files_after_sweep_ = files_.size();
}

std::vector<finalize::Namer::SourceId> ModuleRegistry::let_go_of_unused(Nanoseconds now) {
    now_ = std::max(now_, now);
    if (now_ >= next_sweep_) {
        sweep();
        next_sweep_ = now_ + kBetweenSweeps;
    }
    return std::exchange(spent_, {});
}

}  // namespace sepia::collector
