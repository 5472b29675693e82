// Takes pieces of a module's machine code, with the names of what they call and the lines that they come
// from.
#pragma once

#include <span>
#include <vector>

#include "common/elf/image.h"
#include "common/result/code.h"

namespace sepia::symbols {
class JitFiles;
class ModuleSymbols;
struct SourceMap;
}  // namespace sepia::symbols

namespace sepia::finalize {

// The pieces that hold these addresses, in this order, as far as they fit.
struct WantedCode {
    std::vector<uint64_t> addresses;
    uint64_t most_bytes = 0;
    std::optional<result::ModuleCode> stored;  // It stands in for a binary that is gone.
};

result::ModuleCode read_pieces(const elf::SharedImage& binary, symbols::ModuleSymbols& symbols,
                               const WantedCode& wanted);
result::ModuleCode read_pieces(symbols::JitFiles& files, const WantedCode& wanted);

std::vector<uint64_t> instruction_addresses(const result::ModuleCode& code);

// Replaces the code's lines. `sources` has a chain for each of the ascending `mapped`, which include all of
// its instruction_addresses().
void add_lines(result::ModuleCode& code, const symbols::SourceMap& sources, std::span<const uint64_t> mapped);

}  // namespace sepia::finalize
