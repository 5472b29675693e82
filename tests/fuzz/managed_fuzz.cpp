// The input is the memory of a JVM or of Node.js, and also a sample's registers and stack. The layouts are
// small, so that a short input holds whole objects.
#include "collector/managed/hotspot/jvm.h"
#include "collector/managed/v8/engine.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;
using namespace sepia::collector;
using namespace sepia::collector::managed;

namespace {

// These are as in seeds.py.
constexpr RuntimeAddress kStart = 0x10000;
constexpr RuntimeAddress kStack = kStart + 0x100;
constexpr RuntimeAddress kCode = kStart + 0x1000;
constexpr RuntimeAddress kBuiltins = kStart + 0x1800;
constexpr RuntimeAddress kEnd = kStart + 0x2000;
constexpr uint64_t kMostReads = 2'000'000;

class Memory final : public Target {
public:
    explicit Memory(std::string_view bytes) : bytes_(bytes) {}

    std::string read(RuntimeAddress address, size_t size) override {
        fuzz::require(++reads_ < kMostReads, "the reads are bounded");
        const uint64_t offset = address - kStart;
        return offset <= bytes_.size() && size <= bytes_.size() - offset
                   ? std::string(bytes_.substr(offset, size))
                   : "";
    }
    bool is_out_of_reach() const override { return false; }
    Nanoseconds now() const override { return kSecond + reads_; }
    Code code_at(RuntimeAddress address) override {
        return address < kCode || address >= kEnd ? Code::none
               : address < kBuiltins              ? Code::generated
                                                  : Code::runtime;
    }
    bool follows_call(RuntimeAddress address) override { return code_at(address) == Code::runtime; }

private:
    std::string_view bytes_;
    uint64_t reads_ = 0;
};

hotspot::Layout jvm_layout(bool is_new) {
    hotspot::Layout layout{.version = is_new ? 25U : 11U,
                           .heaps = {{kCode, kEnd, kStart + 0xf00, 7}},
                           .interpreter_start = kBuiltins,
                           .interpreter_end = kEnd,
                           .block_bytes = 8,
                           .block_is_used = {0, 1},
                           .nmethod_bytes = 128,
                           .pc_desc_bytes = 8,
                           .pc_offset = {0, 4},
                           .scope_offset = {4, 4},
                           .const_method = {0, 8},
                           .const_method_bytes = 48,
                           .constant_pool_bytes = 16,
                           .pool_holder = {0, 8},
                           .class_name = {0, 8},
                           .source_index_in_pool = {8, 2},
                           .symbol_length = {0, 2},
                           .symbol_text = {2, 1}};
    const auto in_turn = [](std::initializer_list<hotspot::Field*> fields) {
        for (uint64_t offset = 0; hotspot::Field * field : fields)
            *field = {std::exchange(offset, offset + 8), 4};
    };
    in_turn({&layout.constants, &layout.const_method_words, &layout.const_method_flags, &layout.code_bytes,
             &layout.name_index, &layout.signature_index});
    in_turn({&layout.blob_name, &layout.blob_size, &layout.frame_words, &layout.frame_complete,
             &layout.method, &layout.compile_id, &layout.stub_offset, &layout.original_pc_offset,
             &layout.scopes_pcs_offset, is_new ? &layout.scopes_data_offset : &layout.dependencies_offset,
             is_new ? &layout.code_offset : &layout.code_begin,
             is_new ? &layout.mutable_data : &layout.metadata_offset,
             is_new ? &layout.immutable_data : &layout.scopes_data_begin});
    return layout;
}

v8::Layout v8_layout() {
    return {.bytecode_array_type = 200,
            .code_type = 201,
            .instructions_type = 202,
            .shared_type = 203,
            .script_type = 204,
            .scope_info_type = 205,
            .debug_info_type = 206,
            .interpreter_data_type = 207,
            .byte_array_type = 208,
            .function_slot = -16,
            .bytecode_array_slot = -32,
            .bytecode_offset_slot = -40,
            .context_slot = -8,
            .closure_shared = 8,
            .shared_name = 16,
            .shared_script = 24,
            .script_source = 8,
            .script_name = 16,
            .first_scope_variable = 3,
            .bytecodes = 24,
            .bytecode_positions = 16,
            .instructions = 32,
            .instructions_code = 8,
            .code_instructions = 24,
            .code_data = 8,
            .code_positions = 16,
            .code_bytes = 32,
            .literals_index = 0,
            .optimization_index = 1,
            .shared_index = 2,
            .inlinings_index = 3,
            .code_flags = 16,
            .kind_mask = 15,
            .maglev_kind = 9,
            .bytecode_sizes = std::string(size_t{3} * 200, '\2')};
}

void walk(Runtime& runtime, const ScriptPlaces& places, std::string_view bytes, Nanoseconds time) {
    unwind::UserState state{.stack_start = kStack,
                            .stack = std::as_bytes(std::span(bytes).subspan(kStack - kStart))};
    std::memcpy(state.registers.data(), bytes.data() + 8, sizeof state.registers);
    unwind::Registers registers{state.registers, arch::kAllRegisters};
    unwind::StackMemory stack(state);
    runtime.begin(time);
    uint32_t index = 0;
    for (; index < 16; ++index) {
        const auto caller = runtime.step({registers, stack, index == 0, index}).caller;
        if (!caller) break;
        registers.known = 0;
        registers.set(arch::kInstructionPointer, caller->instruction);
        registers.set(arch::kStackPointer, caller->stack_pointer);
        if (caller->frame_pointer) registers.set(arch::kFramePointer, *caller->frame_pointer);
    }

    for (uint32_t last = 0; const ScriptFrame& frame : runtime.frames()) {
        fuzz::require(frame.runs_in >= std::exchange(last, frame.runs_in), "the frames lead outwards");
        fuzz::require(frame.runs_in + frame.replaces <= index + 1, "they replace frames that exist");
        for (const auto* place = places[frame.place].get(); place != nullptr;
             place = place->inlined_at.get()) {
            fuzz::require(!place->function->name.empty(), "each has a name");
        }
    }
    runtime.name_by_address(state.instruction_pointer(), 0);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view bytes = fuzz::as_text(data, size);
    if (size < kStack - kStart) return 0;
    ScriptPlaces places;
    auto memory = std::make_unique<Memory>(bytes);
    std::unique_ptr<Runtime> runtime;
    if (data[0] % 4 == 3) {
        std::string problem;
        Exports exports;
        for (const char* name : {"Structs", "StructEntryArrayStride", "StructEntryFieldNameOffset",
                                 "StructEntryOffsetOffset", "Types"})
            exports[std::string(hotspot::kExportPrefix) + name] = {8 * (exports.size() + 1)};
        hotspot::read_layout(*memory, exports, kStart, problem);
        return 0;
    }
    if (data[0] % 4 == 2) {
        runtime = std::make_unique<v8::Engine>(std::move(memory), places,
                                               std::make_shared<v8::Layout>(v8_layout()));
    } else {
        runtime = std::make_unique<hotspot::Jvm>(std::move(memory), places, jvm_layout(data[0] % 4 == 1));
    }
    walk(*runtime, places, bytes, kSecond);

    walk(*runtime, places, bytes, 2 * kSecond);  // With what it has remembered.
    return 0;
}
