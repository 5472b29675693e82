// Tells the user's code from system code: the kernel, the system's libraries, and the standard libraries of
// languages, wherever those were inlined or instantiated. docs/reports.md gives the rules.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analyzer/query/profile.h"

namespace sepia::analyzer {

class OwnCode {
public:
    // With `globs`, as --own gives them, only what they match is the user's. Where the functions of scripts
    // are shown, their interpreter is system code; otherwise it is the program.
    OwnCode(std::vector<std::string> globs, bool shows_scripts);

    // `file` is the function's source, or empty. `function` is null for a whole module.
    bool is_system(const result::Module& module, const result::Function* function,
                   const std::string& file) const;

private:
    std::vector<std::string> globs_;
    bool shows_scripts_;
};

// By FrameId, under the --own of `parts`. What is no code, as [truncated] and [short waits] are, is false.
std::vector<bool> system_frames(const Parts& parts, const Profile& profile);

// Whether a glob of --own matches any module or source file of the part.
bool matches_any_code(const std::string& glob, const result::Part& part);

// Such as "[short waits]", which stands for a stack and is nobody's code.
bool is_stand_in(const result::Module& module, const result::Function& function);

}  // namespace sepia::analyzer
