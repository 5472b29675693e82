// The names and numbers by which files say that they are of x86-64, or of i386, which it also runs.
#pragma once

#include <elf.h>

#include <string_view>

namespace sepia::arch {

inline constexpr const char* kFamilyName = "x86";  // For messages.

inline constexpr unsigned kElfMachine64 = EM_X86_64;
inline constexpr unsigned kElfMachine32 = EM_386;
inline constexpr unsigned kElfByteOrder = ELFDATA2LSB;

// In the header of Go's table of functions: two zeros, the unit of instruction sizes, and a pointer's size.
inline constexpr std::string_view kGoTableSizes{"\0\0\1\x08", 4};

// As uname gives it under a 64-bit kernel.
inline constexpr std::string_view kMachineName64 = "x86_64";

// `machine` is as uname or perf gives it.
constexpr bool is_of_family(std::string_view machine) {
    return machine.starts_with("x86") || machine == "amd64" ||
           (machine.size() == 4 && machine.ends_with("86"));
}

}  // namespace sepia::arch
