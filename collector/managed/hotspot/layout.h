// Where one HotSpot keeps what names a frame. It lists its own fields in gHotSpotVMStructs.
#pragma once

#include "collector/managed/runtime/exports.h"
#include "collector/managed/runtime/target.h"

namespace sepia::collector::managed::hotspot {

inline constexpr std::string_view kExportPrefix = "gHotSpotVM";

struct Field {
    uint64_t offset = 0;
    uint8_t width = 0;  // 0 where this version has no such field.

    explicit operator bool() const { return width != 0; }
    uint64_t in(std::string_view object) const { return field_of(object, offset, width); }
    uint64_t at(Target& target, RuntimeAddress object) const { return target.word(object + offset, width); }
};

// A part of the code cache. Its map has a byte for each segment, which leads back to the start of the block.
struct CodeHeap {
    RuntimeAddress start = 0;
    RuntimeAddress end = 0;
    RuntimeAddress map = 0;
    unsigned segment_shift = 0;
};

struct Layout {
    uint32_t version = 0;
    std::vector<CodeHeap> heaps;
    RuntimeAddress interpreter_start = 0;
    RuntimeAddress interpreter_end = 0;
    RuntimeAddress call_stub_return = 0;  // Where a method returns to that native code has called.

    uint64_t block_bytes = 0;
    Field block_is_used;

    uint64_t nmethod_bytes = 0;
    Field blob_name, blob_size, frame_words, frame_complete;
    Field method, compile_id, stub_offset, original_pc_offset, metadata_offset, scopes_pcs_offset;
    // Up to Java 22, an nmethod holds all its tables.
    Field code_begin, scopes_data_begin, dependencies_offset;
    // Later ones keep some apart.
    Field code_offset, data_offset, immutable_data, immutable_bytes, scopes_data_offset;
    Field mutable_data, relocation_bytes;

    uint64_t pc_desc_bytes = 0;
    Field pc_offset, scope_offset;

    Field const_method;
    uint64_t const_method_bytes = 0;
    Field constants, const_method_words, const_method_flags, code_bytes, name_index, signature_index;
    uint64_t constant_pool_bytes = 0;
    Field pool_holder, class_name, source_index_in_pool, source_index_in_class;
    Field symbol_length, symbol_text;

    bool is_interpreter(RuntimeAddress address) const {
        return address >= interpreter_start && address < interpreter_end;
    }
};

// `bias` is where libjvm.so is loaded. Nothing, and no problem, until the JVM has made its interpreter.
std::optional<Layout> read_layout(Target& target, const Exports& exports, uint64_t bias,
                                  std::string& problem);

}  // namespace sepia::collector::managed::hotspot
