// The kinds of address that are easy to mix up. A mapping turns a runtime address into a file offset,
// and the file's PT_LOAD headers turn that into an ELF address, which symbols and unwind tables use.
#pragma once

#include <cstdint>

namespace sepia {

using RuntimeAddress = uint64_t;
enum class FileOffset : uint64_t {};
enum class ElfAddress : uint64_t {};

constexpr uint64_t raw(FileOffset offset) {
    return static_cast<uint64_t>(offset);
}

constexpr uint64_t raw(ElfAddress address) {
    return static_cast<uint64_t>(address);
}

}  // namespace sepia
