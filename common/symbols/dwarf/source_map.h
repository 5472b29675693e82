// The source line of each of a module's addresses, with the calls that were inlined there.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "common/symbols/dwarf/dwarf_file.h"
#include "common/symbols/function.h"

namespace sepia::symbols {

struct SourceMap {
    // Indices into the tables below, whose row 0 is blank.
    struct Frame {
        uint32_t function = 0;
        uint32_t file = 0;
        uint32_t line = 0;
    };
    struct Declared {
        Function function;     // It has an extent if it was seen out of line.
        bool mangled = false;  // Then its names are those of its symbol.
        std::string symbol;    // For compilers alone: its mangled name, or else its plain one.
    };

    std::vector<Declared> functions = std::vector<Declared>(1);
    std::vector<std::string> files = std::vector<std::string>(1);
    std::vector<std::string> md5s = std::vector<std::string>(1);  // Of the files, or empty.

    // For each address, outermost first; empty where nothing is known. Only the first frame may lack a
    // function.
    std::vector<std::vector<Frame>> chains;
    std::vector<std::vector<uint32_t>> discriminators;  // For compilers alone: one for each of those frames.

    std::string missing_split_file;  // One of the .dwo files that were needed and not found.
};

// Gives the paths at which the module's .dwp file may be. It is called only if a .dwo file is missing.
using FindPackages = std::function<std::vector<std::string>()>;

// To people the variants of a constructor or destructor are one function, and to compilers they are not.
enum class SourceDetail : uint8_t { for_people, for_compilers };

// Reads only the units that hold one of the ascending `addresses`.
SourceMap map_sources(const DwarfFile& file, std::span<const uint64_t> addresses,
                      const FindPackages& find_packages, SourceDetail detail = SourceDetail::for_people);

}  // namespace sepia::symbols
