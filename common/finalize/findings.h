// What the files at hand say about one module's locations.
#pragma once

#include <span>

#include "common/finalize/file_finder.h"
#include "common/finalize/finalize.h"
#include "common/finalize/module_code.h"
#include "common/result/part.h"
#include "common/symbols/dwarf/source_map.h"

namespace sepia::finalize {

struct Findings {
    // Indices into the tables below. The first frame, if there is one, is of `function`.
    struct Place {
        uint32_t function = 0;
        std::vector<symbols::SourceMap::Frame> frames;
    };

    std::vector<symbols::Function> functions;
    std::vector<std::string> files;
    std::vector<Place> places;               // One for each location, or none if nothing new was found.
    ModuleOutcome outcome;                   // Without its counts.
    std::optional<result::ModuleCode> code;  // Absent without the binary.
    std::vector<std::string> warnings;
};

// As a row of the part has it.
symbols::Function function_of(const result::Part& part, result::FunctionId id);

// `locations` are in order of address. Several threads may each study a module. Damage gives a warning.
Findings study_module(const result::Part& part, result::ModuleId module,
                      std::span<const result::LocationId> locations, const WantedCode& wanted,
                      const OpenModule& open, FileFinder& finder);

}  // namespace sepia::finalize
