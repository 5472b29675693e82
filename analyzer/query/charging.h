// --call-stack-mode: charges time in system code to the line of the user's code that called it.
#pragma once

#include <string>
#include <vector>

#include "common/result/part.h"

namespace sepia::analyzer {

enum class CallStackMode : uint8_t {
    all,
    user_only,
    user_plus_one,  // Also each system function that the user's code calls directly.
};

// In the order of CallStackMode.
std::vector<std::string> call_stack_mode_names();

struct Charging {
    CallStackMode mode = CallStackMode::all;
    std::vector<std::string> own;  // The globs of --own.
};

// Stands for a whole stack in which no frame is the user's.
inline constexpr const char* kNoOwnCode = "[system code]";

// Gives the samples such stacks, in memory, after show_frames. Throws Error for damage.
void charge_to_own_code(const Charging& charging, bool shows_scripts, result::Part& part);

}  // namespace sepia::analyzer
