// Finds the module behind a mapping, and opens its file at once, before it can be deleted or rebuilt. An open
// file keeps its disk space and its mount busy, so it lets go of those that no process maps any more.
#pragma once

#include <map>
#include <tuple>

#include "collector/records/records.h"
#include "collector/tracking/code_module.h"
#include "collector/tracking/mounts.h"

namespace sepia::collector {

// Anonymous memory that is shared, or in huge pages, has an inode and a path too.
bool names_anonymous_memory(std::string_view path);

// Every 64-bit process has the same vDSO, so ours serves even where the target has already gone.
std::string own_vdso();

class ModuleRegistry {
public:
    explicit ModuleRegistry(std::vector<std::string> search_directories);

    // Null for code that is in no ELF file, which belongs to the process's JIT module.
    SharedModule module_for(uint32_t tid, const MappingRecord& mapping);

    // `dump` is the process's jitdump file, if it has one.
    SharedModule new_jit_module(uint32_t pid, uint32_t tid, os::Descriptor dump = {});

    // Returns those of all that it has let go of since the last call which the result knows.
    std::vector<finalize::Namer::SourceId> let_go_of_unused(Nanoseconds now);

private:
    struct File {
        SharedModule module;
        MountKind mount = MountKind::root;
        Nanoseconds last_used = 0;
        Nanoseconds last_checked = 0;  // For having been deleted.
    };

    elf::SharedImage keep(elf::SharedImage image, MountKind mount);
    SharedModule file_module(uint32_t tid, const MappingRecord& mapping);
    SharedModule vdso_module(uint32_t tid, const MappingRecord& mapping);
    std::shared_ptr<os::Descriptor> root_of(uint32_t tid);
    void sweep();

    std::vector<std::string> search_directories_;
    std::map<std::tuple<uint64_t, uint64_t, uint64_t>, File> files_;  // By device, inode, generation.
    std::vector<File> replaced_;  // By another file of that key, and perhaps still mapped.
    Mounts mounts_;
    size_t most_open_files_ = SIZE_MAX;
    uint64_t bytes_copied_ = 0;
    size_t files_after_sweep_ = 0;
    Nanoseconds now_ = 0;
    Nanoseconds next_sweep_ = 0;
    std::vector<finalize::Namer::SourceId> spent_;
    std::map<std::string, std::weak_ptr<os::Descriptor>> roots_;
    SharedModule vdso_64_;
    SharedModule vdso_32_;
};

}  // namespace sepia::collector
