#include "arch/x86_64/code_writer.h"

#include <algorithm>
#include <cstring>

#include "arch/x86_64/code_patterns.h"
#include "arch/x86_64/decoded.h"

namespace sepia::arch {
namespace {

using namespace std::string_view_literals;

constexpr auto kSaveRax = "\x48\x8d\x64\x24\x80\x50"sv;           // lea rsp, [rsp-128]; push rax
constexpr auto kRestoreRax = "\x58\x48\x8d\xa4\x24\x80\0\0\0"sv;  // pop rax; lea rsp, [rsp+128]
constexpr auto kSaveFlags = "\x9f\x0f\x90\xc0\x50"sv;             // lahf; seto al; push rax
constexpr auto kRestoreFlags = "\x58\x04\x7f\x9e"sv;              // pop rax; add al, 127; sahf
constexpr auto kOpenDispatch =
    "\x48\x8d\xa4\x24\x78\xff\xff\xff\x51\x50"sv;  // lea rsp, [rsp-136]; push rcx, rax
constexpr uint32_t kDispatchDepth = 152;

void store_word(std::string& bytes, uint64_t offset, uint32_t value) {
    std::memcpy(bytes.data() + offset, &value, sizeof value);
}

FullInstruction decoded_from(std::string_view code) {
    FullInstruction decoded;
    decode_fully(code, true, decoded);
    return decoded;
}

std::string bytes_of(std::initializer_list<unsigned> values) {
    return {values.begin(), values.end()};
}

// Into eax, a bit for each lane.
std::string move_of_mask(const FullInstruction& decoded, unsigned lanes) {
    if (decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) {
        // kmovw, kmovd or kmovq. The last two need AVX512BW, as does whatever has so many lanes.
        const unsigned operands = 0xc0 | decoded.raw.evex.aaa;
        return lanes <= 32 ? bytes_of({0xc5, lanes <= 16 ? 0xf8U : 0xfbU, 0x93, operands})
                           : bytes_of({0xc4, 0xe1, 0xfb, 0x93, operands});
    }
    // vmovmskps or vmovmskpd
    const unsigned mask = ~decoded.raw.vex.vvvv & 15U;
    const bool has_wide_lanes = decoded.raw.vex.W != 0 || decoded.mnemonic == ZYDIS_MNEMONIC_VMASKMOVPD;
    const bool is_ymm = lanes * (has_wide_lanes ? 64 : 32) > 128;
    return bytes_of(
        {0xc4, mask < 8 ? 0xe1U : 0xc1U, 0x78U | is_ymm << 2 | has_wide_lanes, 0x50, 0xc0 | (mask & 7)});
}

}  // namespace

std::string SpanningCode::placed(int64_t distance) const {
    std::string moved = bytes;
    for (const uint32_t offset : spans) {
        uint32_t value = 0;
        std::memcpy(&value, moved.data() + offset, sizeof value);
        store_word(moved, offset, value + distance);
    }
    return moved;
}

void SpanningCode::put_long_jump(uint64_t offset, uint64_t base, uint64_t to) {
    bytes[offset] = '\xe9';
    redirect_call(offset + kLongJumpBytes, base, to);
}

void SpanningCode::put_short_jump(uint64_t offset, uint64_t to_offset) {
    bytes[offset] = '\xeb';
    bytes[offset + 1] = static_cast<char>(to_offset - offset - kShortJumpBytes);
}

void SpanningCode::redirect_call(uint64_t end_offset, uint64_t base, uint64_t to) {
    spans.push_back(end_offset - sizeof(uint32_t));
    store_word(bytes, spans.back(), to - base - end_offset);
}

Label CodeWriter::new_label() {
    labels_.push_back(0);
    return static_cast<Label>(labels_.size() - 1);
}

void CodeWriter::bind(Label label) {
    labels_[static_cast<uint32_t>(label)] = offset();
}

void CodeWriter::align() {
    code_.bytes.append(-offset() % kFunctionAlignment, '\xcc');
}

void CodeWriter::put_word(uint32_t value) {
    put({reinterpret_cast<const char*>(&value), sizeof value});
}

void CodeWriter::put_relative(Destination to, uint32_t bytes_after) {
    if (to.is_label) {
        uses_.emplace_back(offset(), static_cast<Label>(to.value));
    } else {
        code_.spans.push_back(offset());
        lowest_ = std::min(lowest_, to.value);
        highest_ = std::max(highest_, to.value);
    }
    put_word(to.value - offset() - sizeof(uint32_t) - bytes_after);
}

// `opcode` ends in a ModRM byte that asks for a SIB byte.
void CodeWriter::put_counter(std::string_view opcode, uint32_t counter) {
    put("\x65\x48");
    put(opcode);
    put("\x25");
    put_word(counter * sizeof(uint64_t));
}

void CodeWriter::copy(const MovableInstruction& instruction, std::string_view code) {
    code = code.substr(0, instruction.size);
    if (instruction.reference_at == 0) return put(code);
    const std::string_view rest = code.substr(instruction.reference_at + sizeof(uint32_t));
    put(code.substr(0, instruction.reference_at));
    put_relative(Destination(instruction.referenced), rest.size());
    put(rest);
}

void CodeWriter::jump(Destination to) {
    put("\xe9");
    put_relative(to);
}

void CodeWriter::branch(const MovableInstruction& instruction, std::string_view code, Destination to,
                        bool is_inverted) {
    const bool is_long = instruction.size >= 6 && code[instruction.size - 6] == '\x0f';
    const auto opcode = static_cast<uint8_t>(code[instruction.size - (is_long ? 5 : 2)]);
    if ((opcode & 0xfc) == 0xe0) {
        // `loop` and `jrcxz` have neither a long form nor an opposite.
        put(is_inverted ? bytes_of({opcode, 5}) : bytes_of({opcode, 2, 0xeb, 5}));
        return jump(to);
    }
    put(bytes_of({0x0f, 0x80U | ((opcode & 15U) ^ is_inverted)}));
    put_relative(to);
}

void CodeWriter::call_from_copy(const MovableInstruction& instruction, std::string_view code,
                                Destination callee) {
    // A real call keeps the processor's stack of returns in step, so that only one is mispredicted.
    put("\xe8\x01\0\0\0\xcc\x50\x48\x8d\x05"sv);  // call 1f; int3; 1: push rax; lea rax, [rip+...]
    put_relative(Destination(instruction.end()));
    put("\x48\x89\x44\x24\x08\x58");  // mov [rsp+8], rax; pop rax
    if (instruction.target != 0) return jump(callee);
    const uint32_t modrm = offset() + decoded_from(code).raw.modrm.offset;
    copy(instruction, code);
    code_.bytes[modrm] ^= 0x30;  // From call, which is /2, to jmp, which is /4.
}

void CodeWriter::count(uint32_t counter, bool keeps_flags) {
    const uint32_t start = offset();
    if (keeps_flags) {
        put(kSaveRax);
        put_counter("\x8b\x04", counter);  // mov rax, counter
        put("\x48\x8d\x40\x01");           // lea rax, [rax+1]
        put_counter("\x89\x04", counter);  // mov counter, rax
        put(kRestoreRax);
    } else {
        put_counter("\xff\x04", counter);  // inc counter
    }
    counting_.push_back({start, offset() - start});
}

void CodeWriter::add_amount_before(const MovableInstruction& instruction, std::string_view code,
                                   uint32_t counter) {
    const uint32_t start = offset();
    put(kSaveRax);
    put(kSaveFlags);
    if (instruction.amount == Amount::repeats) {
        put_counter("\x01\x0c", counter);  // add counter, rcx
    } else {
        put(move_of_mask(decoded_from(code), instruction.lanes));
        if (instruction.lanes < 16) {
            put("\x25");  // and eax, ...
            put_word((1U << instruction.lanes) - 1);
        }
        put("\xf3\x48\x0f\xb8\xc0");       // popcnt rax, rax
        put_counter("\x01\x04", counter);  // add counter, rax
    }
    put(kRestoreFlags);
    put(kRestoreRax);
    counting_.push_back({start, offset() - start});
}

void CodeWriter::add_amount_after(const MovableInstruction& instruction, uint32_t counter) {
    // Only a comparison, which stores nothing, can end before rcx is zero.
    if (instruction.amount != Amount::repeats || instruction.operation.bytes_stored != 0) return;
    const uint32_t start = offset();
    put(kSaveRax);
    put(kSaveFlags);
    put_counter("\x29\x0c", counter);  // sub counter, rcx
    put(kRestoreFlags);
    put(kRestoreRax);
    counting_.push_back({start, offset() - start});
}

// mov rcx, the jump's operand
void CodeWriter::put_load_of_target(const MovableInstruction& instruction, std::string_view code) {
    const FullInstruction decoded = decoded_from(code);
    const auto& raw = decoded.raw;
    const ZydisDecodedOperand& operand = decoded.all_operands[0];
    const bool is_on_stack =
        operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == ZYDIS_REGISTER_RSP;
    if ((decoded.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS) != 0) put("\x64");
    put(bytes_of({0x48U | raw.rex.X << 1 | raw.rex.B, 0x8b,
                  (is_on_stack ? 2U : raw.modrm.mod) << 6 | 1 << 3 | raw.modrm.rm}));
    const std::string_view rest = code.substr(0, instruction.size).substr(raw.modrm.offset + 1);
    if (is_on_stack) {
        put(rest.substr(0, 1));
        put_word(operand.mem.disp.value + kDispatchDepth);
    } else if (instruction.reference_at != 0) {
        put_relative(Destination(instruction.referenced));
    } else {
        put(rest);
    }
}

void CodeWriter::dispatch(const MovableInstruction& instruction, std::string_view code,
                          std::span<const JumpMap> maps, Label stray, bool keeps_flags) {
    const Label elsewhere = new_label();
    put(kOpenDispatch);
    put_load_of_target(instruction, code);
    if (keeps_flags) put(kSaveFlags);
    put("\x48\x8d\x05");  // lea rax, [rip+...]
    put_relative(Destination(maps.front().start));
    put("\x48\x29\xc1");  // sub rcx, rax
    for (const JumpMap& map : maps) {
        if (&map != maps.data()) {
            put("\x48\x81\xe9");  // sub rcx, ...
            put_word(map.start - (&map - 1)->start);
        }
        put("\x48\x81\xf9");  // cmp rcx, ...
        put_word(map.size);
        put("\x73\x20\x48\x8d\x05");  // jae past `jmp rax`; lea rax, [rip+...]
        put_relative(map.table);
        put("\x48\x63\x0c\x88\x48\xd1\xf9\x0f\x84");  // movsxd rcx, [rax+rcx*4]; sar rcx, 1; jz
        put_relative(elsewhere);
        put("\x48\x8d\x04\x08\x0f\x83");  // lea rax, [rax+rcx]; jnc
        put_relative(stray);
        put("\xff\xe0");  // jmp rax
    }
    bind(elsewhere);
    land(keeps_flags);
    copy(instruction, code);
}

void CodeWriter::land(bool keeps_flags) {
    if (keeps_flags) put(kRestoreFlags);
    put("\x58\x59\x48\x8d\xa4\x24\x88\0\0\0"sv);  // pop rax; pop rcx; lea rsp, [rsp+136]
}

// Only `ret` can take a target from the stack and free it in one step, before a signal could overwrite it.
void CodeWriter::stray(uint32_t counter, bool keeps_flags) {
    count(counter, false);
    put(bytes_of({0x48, 0x89, 0x44, 0x24, keeps_flags ? 24U : 16U}));  // mov [rsp+...], rax
    if (keeps_flags) put(kRestoreFlags);
    put("\x58\x59\xc2\x80\0"sv);  // pop rax; pop rcx; ret 128
}

void CodeWriter::table(const JumpMap& map, std::span<const MappedPlace> places) {
    align();
    bind(map.table);
    const uint32_t start = offset();
    code_.bytes.append(map.size * sizeof(uint32_t), '\0');
    for (const MappedPlace& place : places) {
        if (place.address - map.start >= map.size) continue;
        store_word(code_.bytes, start + (place.address - map.start) * sizeof(uint32_t),
                   (place.offset - start) << 1 | place.is_landing);
    }
}

SpanningCode CodeWriter::finish() {
    for (const auto& [at, label] : uses_)
        store_word(code_.bytes, at, offset_of(label) - at - sizeof(uint32_t));
    return std::move(code_);
}

std::string CodeWriter::skipping(Stretch stretch) {
    return bytes_of({0xeb, static_cast<unsigned>(stretch.size - kShortJumpBytes)});
}

}  // namespace sepia::arch
