// Remembers the files that the programs have described, in step with each lane's own table of them.
#pragma once

#include "collector/backends/bpf/lane_reader.h"
#include "collector/records/target_names.h"

namespace sepia::collector::bpf {

class NamedFiles {
public:
    struct File {
        uint64_t id = 0;
        FileKind kind = FileKind::other;
        TargetId target = kNoTarget;
    };

    // Every record of a lane must come through here. Blank for one without a file.
    File see(size_t lane, const Contents& contents, WaitRecords& records);

private:
    std::vector<std::array<File, SEPIA_BPF_NAMED_FILES>> lanes_;
    TargetNames names_;
};

}  // namespace sepia::collector::bpf
