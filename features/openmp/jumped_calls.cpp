#include "features/openmp/jumped_calls.h"

#include "arch/code_patterns.h"
#include "arch/instructions.h"
#include "common/os/error.h"
#include "common/symbols/unwind_ranges.h"

namespace sepia::collector::openmp {
namespace {

constexpr uint64_t kLongestJumpingFunction = 64 << 10;
constexpr size_t kMostKnownCalls = 1 << 14;

int64_t distance_to_jump(const elf::ElfFile& file, FileOffset offset) {
    const std::optional<ElfAddress> site = file.address_of(offset);
    if (!site || raw(*site) < arch::kDirectCallBytes) return 0;
    const uint64_t after = raw(*site) + 1;
    const auto call = arch::direct_call_ending(
        file.read(ElfAddress{after - arch::kDirectCallBytes}, arch::kDirectCallBytes));
    if (!call || file.in_plt(ElfAddress{after + *call})) return 0;
    const symbols::UnwindRanges functions(file);
    const auto callee = functions.covering(after + *call);
    const auto caller = functions.covering(raw(*site));
    if (!callee || callee->start != after + *call || !caller || caller->start == raw(*site)) return 0;
    const std::string code =
        file.read(ElfAddress{callee->start}, std::min(callee->end - callee->start, kLongestJumpingFunction));
    std::vector<uint64_t> jumps;
    for (const arch::MachineInstruction& step : arch::decode_instructions(code, callee->start, true)) {
        const bool leaves = step.slot || (step.target && file.in_plt(ElfAddress{*step.target}));
        if (leaves && (step.flow == arch::Flow::jump || step.flow == arch::Flow::branch))
            jumps.push_back(step.address);
    }
    if (jumps.empty()) return 0;
    // Among several, the function at least is certain.
    return static_cast<int64_t>((jumps.size() == 1 ? jumps.front() : callee->start) - raw(*site));
}

}  // namespace

RuntimeAddress JumpedCalls::true_site(const Mapping& mapping, RuntimeAddress site) {
    const finalize::CodeSource& source = mapping.module->source();
    if (source.kind != result::ModuleKind::file || !source.image || distances_.size() == kMostKnownCalls)
        return site;
    const uint64_t offset = mapping.offset_of(site);
    const auto [entry, is_new] = distances_.try_emplace({source.path, source.image->modified(), offset});
    try {
        if (is_new) entry->second = distance_to_jump(elf::ElfFile(source.image), FileOffset{offset});
    } catch (const Error&) {
        return site;
    }
    return mapping.holds(site + entry->second) ? site + entry->second : site;
}

}  // namespace sepia::collector::openmp
