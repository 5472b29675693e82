// Finds the files on this machine that are those of a recording, and says where that had to be assumed.
#pragma once

#include "collector/import/perf_data/recording.h"
#include "collector/records/records.h"
#include "common/elf/image.h"
#include "common/symbols/search_index.h"
#include "common/text/note.h"

namespace sepia::collector::perf_data {

class LocalFiles {
public:
    LocalFiles(const Recording& recording, std::vector<std::string> search_directories);

    // As the recording gives it; empty where it gives none, or several.
    std::string build_id_of(const std::string& path) const;

    // By its build id: at its path, in perf's cache, or below the search directories. Without one: at its
    // path if that is still the recorded file, or else by its name in the search directories. Null, with
    // `problem` set, where there is none.
    elf::SharedImage find_program(const MappingRecord& mapping, const std::string& build_id,
                                  std::string& problem);

    // The path of a JIT compiler's file, or empty. These have no build id, and grow during a run.
    std::string find_jit_file(const std::string& path, uint64_t inode);

    // Where perf's caches would keep the "elf", "vdso" or "kallsyms" of a build id.
    std::vector<std::string> cached(const std::string& build_id, const std::string& kind) const;

    // Whether the running kernel is the recording's, by its build id; or without one, by all that else is
    // known.
    bool runs_same_kernel();

    // What was assumed, and what was refused that looks usable.
    Notes notes() const;

private:
    elf::SharedImage find_by_build_id(const std::string& path, const std::string& build_id);
    std::string why_not_recorded_file(const MappingRecord& mapping);
    const symbols::SearchIndex& index();

    const Recording& recording_;
    std::vector<std::string> search_directories_;
    std::optional<symbols::SearchIndex> index_;
    std::string host_;
    std::string release_;
    bool has_met_same_inode_ = false;
    std::set<std::string> assumed_unchanged_;
    std::set<std::string> assumed_by_name_;
    std::set<std::string> refused_jit_files_;
};

// perf keeps no more than 20 bytes of one.
bool has_build_id(const elf::SharedImage& image, const std::string& build_id);

}  // namespace sepia::collector::perf_data
