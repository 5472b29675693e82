// The modules of a recording. Each file is looked for when a sample first needs it, since a pipe may give its
// build id only then, and most mapped files are never needed.
#pragma once

#include <tuple>

#include "collector/import/perf_data/local_files.h"
#include "collector/tracking/recorded_code.h"
#include "common/text/note.h"

namespace sepia::collector::perf_data {

class RecordedModules final : public RecordedCode {
public:
    // `kallsyms` is as for RecordedKernel.
    RecordedModules(const Recording& recording, const std::vector<std::string>& search_directories,
                    std::string kallsyms);

    SharedModule module_for(const MappingRecord& mapping) override;
    SharedModule new_jit_module(uint32_t pid, const MappingRecord* dump) override;
    SharedModule kernel() override { return kernel_; }
    std::string cgroup_of(uint32_t pid) override;

    Notes notes() const { return files_.notes(); }

private:
    void open_file(const MappingRecord& mapping, finalize::CodeSource& source);
    void open_vdso(bool is_32_bit, finalize::CodeSource& source);

    const Recording& recording_;
    std::vector<std::string> search_directories_;
    LocalFiles files_;
    SharedModule kernel_;
    // By path, build id, inode and generation.
    std::map<std::tuple<std::string, std::string, uint64_t, uint64_t>, SharedModule> modules_;
};

}  // namespace sepia::collector::perf_data
