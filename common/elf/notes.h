// Reads ELF notes, which the running kernel also shows in /sys/kernel/notes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sepia::elf {

// In lower-case hex; empty where there is none.
std::string build_id_among(std::string_view notes, uint64_t alignment);

}  // namespace sepia::elf
