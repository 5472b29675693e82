// Which of an interpreter's native functions are its loop, and which only lead from one loop to the next.
#pragma once

#include <vector>

#include "common/elf/elf_file.h"

namespace sepia::collector::python {

enum class Role : uint8_t {
    other,
    loop,         // _PyEval_EvalFrameDefault, with the part that the compiler has moved out of it.
    instruction,  // In a build with tail calls, the loop runs each instruction in a function of its own.
    glue,
};

class InterpreterCode {
public:
    InterpreterCode() = default;
    explicit InterpreterCode(const elf::ElfFile& file);

    bool has_loop() const { return has_loop_; }
    Role role_at(FileOffset offset) const;

private:
    struct Range {
        uint64_t start = 0;  // In the file.
        uint64_t size = 0;
        Role role = Role::other;
    };

    std::vector<Range> ranges_;  // In order.
    bool has_loop_ = false;
};

}  // namespace sepia::collector::python
