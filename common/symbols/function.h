// A function, as one of a module's sources of names describes it.
#pragma once

#include <cstdint>
#include <string>

namespace sepia::symbols {

// Within a module, (full_name, file) tells functions apart.
struct Function {
    std::string name;       // Bare.
    std::string full_name;  // With its parameters.
    std::string file;       // Where it is declared. A symbol table knows that only of static functions.
    uint32_t line = 0;
    uint64_t start = 0;
    uint64_t size = 0;
    bool named = true;
};

// A row such as "[jit]", for code of which nothing is known.
inline Function nameless(const std::string& label) {
    return {.name = label, .full_name = label, .named = false};
}

}  // namespace sepia::symbols
