#include "features/processor_trace/decoding/function_map.h"

#include "arch/instructions.h"
#include "common/symbols/demangle.h"

namespace sepia::collector::pt {
namespace {

constexpr size_t kLongestInstruction = 15;
constexpr uint64_t kStubAlignment = 8;

// A cold part has an unwind entry of its own, which begins with its function's frame in place.
bool has_frame_already(const unwind::FrameRule& rule) {
    return rule.kind == unwind::FrameRule::Kind::simple &&
           (rule.base != arch::kStackPointer || rule.offset > static_cast<int32_t>(sizeof(RuntimeAddress)));
}

}  // namespace

FunctionMap::FunctionMap(CodeModule& module, const std::vector<std::string>& search_directories,
                         uint32_t& functions)
    : module_(module), file_(module.source(), search_directories), functions_(functions) {}

uint32_t FunctionMap::number_of(std::string_view name, uint64_t detail) {
    uint32_t& number = numbers_[{name, detail}];
    if (number == 0) number = ++functions_;
    return number;
}

FunctionMap::Position FunctionMap::position_of(uint64_t offset) {
    const uint64_t address = module_.stored_address(offset);
    // The stubs count as one, since a jump from one to another is no call.
    if (file_.binary.in_plt(ElfAddress{address}))
        return {number_of(".plt", 0), address % kStubAlignment == 0};
    if (const symbols::Symbol* symbol = symbols_.covering(address)) {
        const std::string_view origin = symbols::origin_name(symbol->name);
        const bool is_cold = symbol->name.find(".cold") != std::string_view::npos;
        return {number_of(origin, 0), symbol->start == address && !is_cold};
    }
    const auto range = unwind_ranges_.covering(address);
    if (!range) return {};
    return {number_of("", range->start),
            range->start == address && !has_frame_already(module_.rule_at(offset))};
}

std::vector<uint64_t> FunctionMap::offsets_of(uint64_t offset, size_t instructions, bool is_64_bit) const {
    const std::string code =
        file_.binary.read(ElfAddress{module_.stored_address(offset)}, instructions * kLongestInstruction);
    std::vector<uint64_t> offsets;
    for (const arch::MachineInstruction& instruction : arch::decode_instructions(code, offset, is_64_bit)) {
        if (offsets.size() < instructions) offsets.push_back(instruction.address);
    }
    return offsets;
}

}  // namespace sepia::collector::pt
