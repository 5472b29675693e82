// Explains why BPF cannot be used here, and names the fix.
#pragma once

#include <optional>
#include <string_view>

#include "collector/backends/backend.h"

namespace sepia::collector::bpf {

// What can be known before anything is loaded.
struct Conditions {
    std::string release;  // These two as uname gives them.
    std::string version;
    bool has_btf = false;
    bool has_bpf_capability = false;  // Either may be implied by CAP_SYS_ADMIN.
    bool has_perfmon_capability = false;
    bool is_locked_down = false;    // For confidentiality. The milder kind allows all that is needed.
    bool is_killed_for_it = false;  // By a seccomp filter.
};

Conditions conditions_here();

std::optional<Refusal> find_obstacle(const Conditions& conditions);

// `error` is the errno, `step` is as "load its programs", and `log` is the verifier's.
Refusal refusal_for(int error, std::string_view step, std::string_view log = {});

}  // namespace sepia::collector::bpf
