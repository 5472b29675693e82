// The table of functions that a Go program keeps for its own tracebacks, even when it is stripped.
#pragma once

#include <optional>
#include <string_view>

#include "common/elf/elf_file.h"

namespace sepia::symbols {

struct GoFunction {
    std::string_view name;
    uint64_t start = 0;
    uint64_t end = 0;
    std::string_view frame_sizes;  // Encoded, by instruction.
    bool leaves_stack = false;     // It sets the stack pointer, or is entered from elsewhere than a call.

    // How far the stack pointer lies below the return address. Nothing outside its instructions.
    std::optional<int32_t> frame_size_at(uint64_t address) const;
};

// Of Go 1.18 and later, on x86-64. It points into the file's contents.
class GoTable {
public:
    // Empty for any other program.
    explicit GoTable(const elf::ElfFile& file);
    // `text_section` is 0 where C's start-up code lies before Go's.
    GoTable(std::string_view bytes, uint64_t text_section);

    size_t size() const { return size_; }
    std::optional<GoFunction> at(size_t index) const;
    std::optional<GoFunction> covering(uint64_t address) const;

private:
    void read_header(std::string_view bytes, uint64_t text_section);
    uint64_t start_of(size_t index) const;

    size_t size_ = 0;
    uint64_t text_ = 0;
    size_t flags_offset_ = 0;
    std::string_view names_, steps_, functions_;
};

}  // namespace sepia::symbols
