#include "arch/x86_64/operations.h"

#include <algorithm>
#include <initializer_list>

#include "arch/x86_64/decoded.h"

namespace sepia::arch {
namespace {

using Stems = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view name, Stems stems) {
    return std::ranges::any_of(stems, [&](std::string_view stem) { return name.starts_with(stem); });
}

unsigned vector_bits_of(const ZydisDecodedOperand& operand) {
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return 0;
    const ZydisRegisterClass kind = ZydisRegisterGetClass(operand.reg.value);
    return kind == ZYDIS_REGCLASS_MMX   ? 64
           : kind == ZYDIS_REGCLASS_XMM ? 128
           : kind == ZYDIS_REGCLASS_YMM ? 256
           : kind == ZYDIS_REGCLASS_ZMM ? 512
                                        : 0;
}

unsigned widest_register(const FullInstruction& instruction) {
    unsigned bits = 0;
    for (const auto& operand : instruction.operands()) bits = std::max(bits, vector_bits_of(operand));
    return bits;
}

// `xor eax, eax` and its kin only make a zero.
bool clears_register(const FullInstruction& instruction, std::string_view name) {
    if (instruction.operand_count_visible < 2 || !starts_with_any(name, {"xor", "sub", "pxor", "psub"}))
        return false;
    const auto& first = instruction.all_operands[instruction.operand_count_visible - 2];
    const auto& second = instruction.all_operands[instruction.operand_count_visible - 1];
    return first.type == ZYDIS_OPERAND_TYPE_REGISTER && second.type == ZYDIS_OPERAND_TYPE_REGISTER &&
           first.reg.value == second.reg.value;
}

// Their names end in s or p, for scalar or packed, and then the precision.
bool add_floating(std::string_view name, unsigned bits, Operation& operation) {
    const char shape = name[name.size() - 2];
    const unsigned lane_bits = name.back() == 'd'   ? 64
                               : name.back() == 's' ? 32
                               : name.back() == 'h' ? 16
                                                    : 0;
    if (lane_bits == 0 || (shape != 's' && shape != 'p')) return false;
    operation.is_fused = starts_with_any(name, {"fmadd", "fmsub", "fnmadd", "fnmsub", "dpp"});
    operation.divides = starts_with_any(name, {"div", "sqrt"});
    if (!operation.is_fused && !operation.divides &&
        !starts_with_any(name,
                         {"add", "sub", "mul", "min", "max", "hadd", "hsub", "rcp", "rsqrt", "scalef"})) {
        return false;
    }
    operation.kind = lane_bits == 64   ? NumberKind::double_precision
                     : lane_bits == 32 ? NumberKind::single
                                       : NumberKind::half;
    operation.vector_bits = shape == 'p' ? bits : 0;
    operation.operations = (shape == 'p' ? bits / lane_bits : 1) * (operation.is_fused ? 2 : 1);
    return true;
}

void add_vector(const FullInstruction& instruction, std::string_view name, unsigned bits,
                Operation& operation) {
    if (name.starts_with('v')) name.remove_prefix(1);
    if (add_floating(name, bits, operation)) return;
    const bool is_arithmetic =
        starts_with_any(name, {"padd", "psub", "pmul", "pmadd", "phadd",  "phsub",    "pmin",  "pmax",
                               "pavg", "pabs", "psad", "pand",  "por",    "pxor",     "psll",  "psrl",
                               "psra", "prol", "pror", "pdp",   "popcnt", "pternlog", "plzcnt"}) &&
        name != "pslldq" && name != "psrldq";
    if (clears_register(instruction, name)) return;
    if (is_arithmetic) {
        operation.kind = NumberKind::integer;
        // A bitwise one has no lanes of its own, and counts as so many of 64 bits.
        operation.operations = std::max<unsigned>(instruction.all_operands[0].element_count, bits / 64);
        operation.vector_bits = bits;
    } else if (starts_with_any(name, {"movap", "movup", "movdq", "movnt", "lddqu", "maskmov", "pmaskmov",
                                      "pcmpeq", "pcmpgt", "gather", "pgather", "scatter", "pscatter"})) {
        operation.vector_bits = bits;
    }
}

void add_scalar(const FullInstruction& instruction, std::string_view name, Operation& operation) {
    switch (instruction.meta.category) {
        case ZYDIS_CATEGORY_X87_ALU:
            operation.divides = starts_with_any(name, {"fdiv", "fidiv", "fsqrt", "fprem"});
            if (operation.divides ||
                starts_with_any(name, {"fadd", "fiadd", "fsub", "fisub", "fmul", "fimul"}))
                operation.kind = NumberKind::extended;
            break;
        case ZYDIS_CATEGORY_BINARY:
        case ZYDIS_CATEGORY_LOGICAL:
        case ZYDIS_CATEGORY_SHIFT:
        case ZYDIS_CATEGORY_ROTATE:
        case ZYDIS_CATEGORY_BMI1:
        case ZYDIS_CATEGORY_BMI2:
        case ZYDIS_CATEGORY_LZCNT:
        case ZYDIS_CATEGORY_ADOX_ADCX:
            operation.divides = name == "div" || name == "idiv";
            if (name != "cmp" && name != "test" && !clears_register(instruction, name))
                operation.kind = NumberKind::integer;
            break;
        default:
            // A `lea` of a fixed address adds nothing.
            if (starts_with_any(name, {"popcnt", "bsf", "bsr", "xadd"}) ||
                (name == "lea" && (instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE) == 0))
                operation.kind = NumberKind::integer;
    }
    operation.operations = operation.kind != NumberKind::none;
}

bool only_names_memory(const FullInstruction& instruction) {
    const ZydisInstructionCategory category = instruction.meta.category;
    return category == ZYDIS_CATEGORY_NOP || category == ZYDIS_CATEGORY_WIDENOP ||
           category == ZYDIS_CATEGORY_PREFETCH || category == ZYDIS_CATEGORY_PREFETCHWT1 ||
           category == ZYDIS_CATEGORY_CLFLUSHOPT || category == ZYDIS_CATEGORY_CLWB ||
           category == ZYDIS_CATEGORY_CLDEMOTE || instruction.mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
}

void add_bytes(const FullInstruction& instruction, Operation& operation) {
    if (only_names_memory(instruction)) return;
    for (const ZydisDecodedOperand& operand : instruction.operands()) {
        if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
        const bool is_scattered = operand.mem.type == ZYDIS_MEMOP_TYPE_VSIB;
        if (operand.mem.type != ZYDIS_MEMOP_TYPE_MEM && !is_scattered) continue;
        const unsigned bytes = operand.size / 8 * (is_scattered ? lanes_of(instruction) : 1);
        const bool writes = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
        // Zydis has a masked store read the elements that it leaves as they are.
        const bool reads = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0 &&
                           !(writes && widest_register(instruction) != 0);
        if (reads) operation.bytes_loaded += bytes;
        if (writes) operation.bytes_stored += bytes;
    }
}

}  // namespace

bool decode_fully(std::string_view code, bool is_64_bit, FullInstruction& instruction) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
                     is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction, instruction.all_operands));
}

unsigned lanes_of(const FullInstruction& instruction) {
    unsigned lanes = UINT32_MAX;
    for (const ZydisDecodedOperand& operand : instruction.operands()) {
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
            // As in vgatherqps, the letter before the data's type gives the width of an index.
            const std::string_view name = ZydisMnemonicGetString(instruction.mnemonic);
            const char index = name[name.size() - (name[1] == 'p' ? 2 : 3)];
            const unsigned index_bits = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand.mem.index);
            return std::min(index_bits / (index == 'q' ? 64 : 32),
                            widest_register(instruction) / operand.size);
        }
        if (lanes == UINT32_MAX && vector_bits_of(operand) != 0) lanes = operand.element_count;
    }
    // A scalar instruction writes a whole register, and reads one element of its last operand.
    const std::string_view name = ZydisMnemonicGetString(instruction.mnemonic);
    const bool is_scalar = !name.starts_with("vp") && !name.starts_with("vbroadcast") &&
                           (name.ends_with("ss") || name.ends_with("sd") || name.ends_with("sh"));
    return is_scalar || lanes == UINT32_MAX || lanes == 0 ? 1 : lanes;
}

Operation operation_of(const FullInstruction& instruction) {
    Operation operation;
    const std::string_view name = ZydisMnemonicGetString(instruction.mnemonic);
    if (const unsigned bits = widest_register(instruction); bits != 0) {
        add_vector(instruction, name, bits, operation);
    } else {
        add_scalar(instruction, name, operation);
    }
    add_bytes(instruction, operation);
    return operation;
}

Operation operation_of(std::string_view code, bool is_64_bit) {
    FullInstruction instruction;
    return decode_fully(code, is_64_bit, instruction) ? operation_of(instruction) : Operation();
}

}  // namespace sepia::arch
