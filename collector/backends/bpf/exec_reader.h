// Reads the ring of programs/execs.h.
#pragma once

#include "collector/records/records.h"
#include "common/os/descriptor.h"

namespace sepia::collector::bpf {

class ExecReader {
public:
    // Throws Refusal.
    explicit ExecReader(const os::Descriptor& ring);

    void drain(RecordBatch& batch);

private:
    os::MemoryMap consumer_;
    os::MemoryMap producer_;  // Its position in a page, and then the ring twice over, so that nothing wraps.
};

}  // namespace sepia::collector::bpf
