// Reads a program's arguments, as ArgumentsRecord::words has them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "collector/records/process_records.h"
#include "collector/unwind/user_state.h"

namespace sepia::collector {

// Longer ones lose their middle, since a compiler's file comes after all of its options.
inline constexpr size_t kMostArgumentBytes = 4096;

std::string bounded_arguments(std::string_view words);

// Of the first and the last bytes alone, with the word "..." between them.
std::string arguments_around_gap(std::string_view head, std::string_view tail);

std::string words_of_command(const std::vector<std::string>& command);

// From /proc. Nothing where the process is gone. The words are empty during an exec and an exit, for a kernel
// thread, and where `policy` forbids them.
std::optional<ArgumentsRecord> read_arguments(uint32_t pid, const ArgumentPolicy& policy);

// From a copy of a first thread's stack that reaches its top, where exec left them. Nothing unless the
// pointers and the strings there still agree, so that no variable of the environment is taken for one. Only
// `user` and `words` are set.
std::optional<ArgumentsRecord> arguments_in_stack(const unwind::UserState& state);

}  // namespace sepia::collector
