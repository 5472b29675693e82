// The BPF programs as the kernel holds them. In a build without clang or libbpf's headers, this just refuses.
#pragma once

#include <vector>

#include "collector/backends/bpf/programs/layout.h"
#include "common/os/descriptor.h"

namespace sepia::collector::bpf {

// Nothing is pinned: all of it ends with these descriptors, and with the perf events that hold a program.
struct LoadedPrograms {
    os::Descriptor lanes;
    os::Descriptor doorbell;
    os::Descriptor sampler;  // To give to perf events.
    os::Descriptor watch;
    os::Descriptor execs;               // Empty where that program could not be attached.
    std::vector<os::Descriptor> links;  // Of the scheduler's tracepoints.
};

struct WantedPrograms {
    bool samples = false;
    bool arguments = false;
    bool switches = false;
    bool calls = false;  // Only with the switches.
};

// Of one lane in its map.
constexpr size_t bytes_of_lane(const sepia_bpf_settings& settings) {
    return sizeof(sepia_bpf_lane) + settings.ring_bytes + SEPIA_BPF_OVERHANG;
}

// Both throw Refusal.
void require_library();
LoadedPrograms load_programs(const sepia_bpf_settings& settings, WantedPrograms wanted);

}  // namespace sepia::collector::bpf
