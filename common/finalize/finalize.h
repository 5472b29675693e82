// Finalizing: adds names, lines and inlined frames to a part, with its totals and hot code. It takes nothing
// away, so it can be repeated with more debug files.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/elf/image.h"
#include "common/os/progress.h"
#include "common/result/rows.h"

namespace sepia::symbols {
class JitFiles;
class ModuleSymbols;
}  // namespace sepia::symbols

namespace sepia::finalize {

// What the collector still holds of a module.
struct OpenModule {
    elf::SharedImage image;
    const os::Descriptor* root = nullptr;
    symbols::JitFiles* jit_files = nullptr;
    symbols::ModuleSymbols* symbols = nullptr;
};

// Counts are of locations.
struct ModuleOutcome {
    result::Module module;  // As it is now.
    std::string read_from;  // The file that gave the most.
    bool replaced = false;  // Its path now holds another program.
    uint64_t locations = 0;
    uint64_t unnamed = 0;
    uint64_t names_added = 0;
    uint64_t lines_added = 0;
    uint64_t inlining_added = 0;
};

struct Outcome {
    bool was_interrupted = false;  // Its collector was killed.
    std::vector<ModuleOutcome> modules;
    std::vector<std::string> warnings;  // Each with its fix.
};

// Throws Error where the part cannot be read or written, never for a module.
Outcome finalize_part(const std::string& path, const std::vector<std::string>& search_directories,
                      const std::map<result::ModuleId, OpenModule>& open_modules, os::Progress& progress);

// For a part from an earlier run. Also throws Error while its collector is running.
Outcome finalize_again(const std::string& path, const std::vector<std::string>& search_directories,
                       os::Progress& progress);

}  // namespace sepia::finalize
