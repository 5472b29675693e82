// V8's tables that lead from code to bytecode, and from either to the source.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sepia::collector::managed::v8 {

struct Position {
    int32_t character = -1;  // In the script; -1 for none.
    int32_t inlining = -1;   // Which inlined call it is in; -1 for none.
};

Position unpack_position(uint64_t bits);

struct PositionStart {
    int64_t offset = 0;  // In the code or the bytecode.
    Position position;
};

std::vector<PositionStart> decode_positions(std::string_view table);
Position position_at(const std::vector<PositionStart>& positions, int64_t offset);

// Baseline code has a piece for each bytecode, whose lengths `table` lists after that of the prologue. Gives
// the bytecode that `offset` is for; nothing in the prologue. `sizes` is Layout::bytecode_sizes.
std::optional<uint32_t> bytecode_of_baseline(std::string_view table, uint64_t offset,
                                             std::string_view bytecodes, std::string_view sizes);

// Takes a script's source in pieces.
struct LineStarts {
    std::vector<uint32_t> starts;  // Of each line but the first.
    uint32_t length = 0;
    char16_t last = 0;

    void add(std::u16string_view piece);
};

// The path, where a module's name is a file's URL.
std::string file_of_script(std::string name);

}  // namespace sepia::collector::managed::v8
