// A function of a language that runs on an interpreter or a JIT compiler, and a line in it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace sepia::symbols {

// Within a file, `full_name` tells functions apart.
struct ScriptFunction {
    std::string name;       // Qualified, and nothing else: "Parser.parse".
    std::string full_name;  // With its parameters, or its line where names repeat. Empty for the same.
    std::string file;       // Empty where there is none.
    uint32_t line = 0;      // Its first.
};

struct ScriptPlace {
    std::shared_ptr<const ScriptFunction> function;
    uint32_t line = 0;                              // 0 where it is not known.
    std::shared_ptr<const ScriptPlace> inlined_at;  // The call that a JIT compiler inlined it at, or null.
};

using SharedScriptPlace = std::shared_ptr<const ScriptPlace>;

}  // namespace sepia::symbols
