// What a part keeps for reports of source and assembly: the machine code of its hot functions, and on request
// its source files. Both are read on demand, and refer to nothing in the part but a module's id.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/result/rows.h"

namespace sepia::result {

// Of their chunks.
inline constexpr const char* kCodeKind = "code";
inline constexpr const char* kSourceKind = "source ";  // And its path.

inline constexpr size_t kLongestCodeName = 512;
inline constexpr size_t kLargestSourceFile = 16 << 20;

struct CodeFile {
    std::string path;
    std::string md5;  // Of the text that was compiled, as 16 bytes; empty where DWARF has none.
};

// The next `size` bytes of a piece come from this frame.
struct FrameRun {
    uint32_t size = 0;
    SourceFrameId frame = kNoSourceFrame;
};

// One symbol's code.
struct CodePiece {
    uint64_t start = 0;
    std::string name;    // Its function's.
    std::string suffix;  // Of a clone: ".cold", ".isra.0"
    std::string bytes;
    std::vector<FrameRun> runs;

    bool holds(uint64_t address) const { return address - start < bytes.size(); }
};

// What lies at an address that the code calls or jumps to, or what a slot of the GOT leads to.
struct CodeTarget {
    uint64_t address = 0;
    std::string name;
};

// Its frames index its own tables, whose row 0 is blank.
struct ModuleCode {
    ModuleId module = 0;
    bool is_64_bit = true;
    std::vector<CodePiece> pieces;
    std::vector<CodeTarget> targets;  // In order of address.
    std::vector<CodeFile> files = std::vector<CodeFile>(1);
    std::vector<std::string> functions = std::vector<std::string>(1);
    std::vector<SourceFrame> frames = std::vector<SourceFrame>(1);

    bool has_lines() const { return frames.size() > 1; }
};

struct EmbeddedSource {
    std::string path;  // As it was built.
    Nanoseconds modified = 0;
    std::string text;
};

// The readers check ids and sizes, and throw Error for damage.
std::optional<ModuleCode> read_code(const std::string& part_path, ModuleId module);
std::optional<EmbeddedSource> read_embedded_source(const std::string& part_path, const std::string& path);

bool has_embedded_sources(const std::string& part_path);  // False where that cannot be told.

// Each replaces what the part has of those modules or files, and keeps the rest.
void write_code(const std::string& part_path, std::span<const ModuleCode> modules);
void write_embedded_sources(const std::string& part_path, std::span<const EmbeddedSource> sources);

// The stored form. Code beyond the reader's limits encodes as nothing.
std::string encode_code(const ModuleCode& code);
ModuleCode decode_code(std::string_view stored);

}  // namespace sepia::result
