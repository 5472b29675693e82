// Finds the module behind a mapping, and opens its file at once, before it can be deleted or rebuilt.
#pragma once

#include <map>
#include <tuple>

#include "collector/records/records.h"
#include "collector/tracking/code_module.h"

namespace sepia::collector {

// Every 64-bit process has the same vDSO, so ours serves even where the target has already gone.
std::string own_vdso();

class ModuleRegistry {
public:
    explicit ModuleRegistry(std::vector<std::string> search_directories)
        : search_directories_(std::move(search_directories)) {}

    // Null for code that is in no ELF file, which belongs to the process's JIT module.
    SharedModule module_for(uint32_t tid, const MappingRecord& mapping);

    // `dump` is the process's jitdump file, if it has one.
    SharedModule new_jit_module(uint32_t pid, uint32_t tid, os::Descriptor dump = {});

private:
    SharedModule file_module(uint32_t tid, const MappingRecord& mapping);
    SharedModule vdso_module(uint32_t tid, const MappingRecord& mapping);
    std::shared_ptr<os::Descriptor> root_of(uint32_t tid);
    void close_unused_files();

    std::vector<std::string> search_directories_;
    std::map<std::tuple<uint64_t, uint64_t, uint64_t>, SharedModule> files_;  // By device, inode, generation.
    size_t files_after_closing_ = 0;
    std::map<std::string, std::weak_ptr<os::Descriptor>> roots_;
    SharedModule vdso_64_;
    SharedModule vdso_32_;
};

}  // namespace sepia::collector
