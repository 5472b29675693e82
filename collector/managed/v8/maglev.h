// Maglev, V8's middle compiler, keeps no table of positions. But for each check that may fail, and each call,
// it records how to rebuild the interpreter's frames. Such a *point* names the inlined functions and their
// bytecodes, and the instructions between two points go with the one that control passed last.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace sepia::collector::managed::v8 {

struct InterpreterFrame {
    int32_t literal = 0;  // Which of the code's literals is its function.
    int32_t bytecode = 0;

    bool operator==(const InterpreterFrame&) const = default;
};

// Those that the translation at `start` rebuilds, outermost first. None where it makes no sense.
std::vector<InterpreterFrame> frames_of_translation(std::string_view translations, uint64_t start);

// Points are numbers. The keys are offsets in the code.
using Points = std::map<uint64_t, uint32_t>;
inline constexpr uint32_t kNoPoint = UINT32_MAX;

// The size of the safepoint table that has this head.
inline constexpr size_t kSafepointsHeadBytes = 16;
uint64_t size_of_safepoints(std::string_view head);

// By return address.
Points points_of_calls(std::string_view safepoints);

// The point of each run of instructions, by its start. `code` is at `address`, and a failed check jumps to
// one of `exits`, which follow it.
Points points_of_instructions(std::string_view code, uint64_t address, const Points& exits,
                              const Points& calls);

}  // namespace sepia::collector::managed::v8
