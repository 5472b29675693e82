#include "arch/x86_64/loop_steps.h"

namespace sepia::arch {
namespace {

// Such an instruction does not depend on what the register held.
bool makes_constant(const LoopStep& step) {
    if (step.operands.size() < 2 || !step.operands.back().variable) return false;
    const bool cancels = step.name.starts_with("xor") || step.name.starts_with("pxor") ||
                         step.name == "sub" || step.name.starts_with("pcmpeq");
    return cancels && step.operands.back().variable == step.operands.end()[-2].variable;
}

LoopStep step_of(const FullInstruction& instruction) {
    LoopStep step{.mnemonic = instruction.mnemonic,
                  .name = ZydisMnemonicGetString(instruction.mnemonic),
                  .is_branch = instruction.meta.category == ZYDIS_CATEGORY_COND_BR,
                  .is_locked = (instruction.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0,
                  .operation = operation_of(instruction)};
    if (step.name.starts_with('v')) step.name.remove_prefix(1);
    if (step.mnemonic == ZYDIS_MNEMONIC_NOP || step.name.starts_with("prefetch")) return step;
    for (const ZydisDecodedOperand& decoded : instruction.operands()) {
        LoopOperand operand{decoded, std::nullopt, (decoded.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0,
                            (decoded.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0};
        if (decoded.type == ZYDIS_OPERAND_TYPE_REGISTER) {
            const ZydisRegisterClass kind = ZydisRegisterGetClass(decoded.reg.value);
            step.sets_flags |= kind == ZYDIS_REGCLASS_FLAGS && operand.is_written;
            if (kind == ZYDIS_REGCLASS_FLAGS || kind == ZYDIS_REGCLASS_IP || kind == ZYDIS_REGCLASS_MASK)
                continue;
            operand.variable = whole_register(decoded.reg.value);
            operand.is_read |= step.name.starts_with("cmov");
        }
        operand.is_read |= operand.is_address();
        step.operands.push_back(operand);
    }
    if (makes_constant(step)) {
        for (LoopOperand& operand : step.operands) operand.is_read = false;
    }
    return step;
}

void name_fixed_memory(const PlacedCode& code, const std::set<LoopVariable>& written, LoopStep& step) {
    for (LoopOperand& operand : step.operands) {
        if (!operand.is_element()) continue;
        const auto& memory = operand.decoded.mem;
        if (written.contains(whole_register(memory.base)) || written.contains(whole_register(memory.index)))
            continue;
        const uint64_t origin = memory.base == ZYDIS_REGISTER_RIP ? code.address + code.bytes.size() : 0;
        operand.variable = {ZYDIS_REGISTER_NONE,
                            {memory.segment, memory.base, memory.index, memory.scale,
                             static_cast<int64_t>(origin + static_cast<uint64_t>(memory.disp.value))}};
    }
}

void add_written(const LoopStep& step, std::set<LoopVariable>& written) {
    for (const LoopOperand& operand : step.operands) {
        if (operand.is_written && operand.variable) written.insert(*operand.variable);
    }
}

}  // namespace

LoopVariable whole_register(ZydisRegister name) {
    return {ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name), {}};
}

std::optional<LoopSteps> read_loop_steps(std::span<const PlacedCode> turn) {
    LoopSteps loop;
    for (const PlacedCode& code : turn) {
        FullInstruction instruction;
        if (!decode_fully(code.bytes, true, instruction) || instruction.length != code.bytes.size())
            return std::nullopt;
        add_written(loop.steps.emplace_back(step_of(instruction)), loop.written);
    }
    loop.written.erase(whole_register(ZYDIS_REGISTER_NONE));
    for (size_t index = 0; index < turn.size(); ++index) {
        name_fixed_memory(turn[index], loop.written, loop.steps[index]);
        add_written(loop.steps[index], loop.written);
    }
    std::set<LoopVariable> so_far;
    const auto read = [&](const LoopVariable& variable) {
        if (loop.written.contains(variable) && !so_far.contains(variable)) loop.carried.insert(variable);
    };
    for (const LoopStep& step : loop.steps) {
        for (const LoopOperand& operand : step.operands) {
            if (operand.is_read && operand.variable) read(*operand.variable);
            if (!operand.is_element() && !operand.is_address()) continue;
            read(whole_register(operand.decoded.mem.base));
            read(whole_register(operand.decoded.mem.index));
        }
        add_written(step, so_far);
    }
    return loop;
}

}  // namespace sepia::arch
