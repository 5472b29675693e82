// Where one V8 keeps what names a frame. Node.js exports most of that as v8dbg_* constants.
#pragma once

#include <optional>

#include "collector/managed/runtime/exports.h"

namespace sepia::collector::managed::v8 {

// Fields are offsets in their objects, in bytes.
struct Layout {
    // Instance types.
    uint32_t bytecode_array_type = 0, code_type = 0, instructions_type = 0, shared_type = 0, script_type = 0;
    uint32_t scope_info_type = 0, debug_info_type = 0, interpreter_data_type = 0, byte_array_type = 0;

    int32_t function_slot = 0, bytecode_array_slot = 0, bytecode_offset_slot = 0, context_slot = 0;

    uint32_t closure_shared = 0, shared_name = 0, shared_script = 0;
    uint32_t script_source = 0, script_name = 0, script_number = 0;
    uint32_t first_scope_variable = 0;  // An index, like those of the deoptimization data below.
    uint32_t bytecodes = 0, bytecode_positions = 0;

    // Before V8 11, a Code holds its own instructions. Later, an InstructionStream points to it.
    uint32_t instructions = 0, instructions_code = 0, code_instructions = 0;
    uint32_t code_data = 0, code_positions = 0, code_bytes = 0;
    uint32_t literals_index = 0, optimization_index = 0, shared_index = 0, inlinings_index = 0;

    // Maglev's code is known by its flags, and only in the V8 of Node.js 24. Else `maglev_kind` is 0.
    uint32_t code_flags = 0, kind_mask = 0, maglev_kind = 0;

    // The length of each bytecode: plain, after Wide, and after ExtraWide. It may be empty.
    std::string bytecode_sizes;
};

// Nothing where the file holds no V8; with a `problem`, where it holds one that is not known.
std::optional<Layout> read_layout(const elf::ElfFile& file, std::string& problem);

}  // namespace sepia::collector::managed::v8
