// The input is an ELF file, whose functions are given counted copies. Nothing of it is run.
#include "common/os/error.h"
#include "features/counting/moving/module_copy.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;
using namespace sepia::counting;

namespace {

void move_function_at(Binary& binary, uint64_t address) {
    auto gathered = gather_routine(binary, address);
    Routine* routine = std::get_if<Routine>(&gathered);
    auto springboards = routine != nullptr ? plan_springboards(*routine, binary) : std::nullopt;
    if (!springboards) return;
    uint32_t counters = 1;
    const MovedRoutine moved{lay_out(std::move(*routine), binary, {{address, 1}}, counters),
                             std::move(*springboards)};
    for (const Patch& patch : write_copy({&moved, 1}, binary).patches)
        fuzz::require(patch.changed.bytes.size() == patch.original.size(),
                      "a patch stays within its function");
    for (const ByWay<uint64_t>& ways : solve_ways(moved.layout, std::vector<uint64_t>(counters)))
        fuzz::require(ways[Way::body] == 0, "nothing ran where nothing was counted");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    try {
        Binary binary({}, std::make_shared<elf::Image>(std::string(fuzz::as_text(data, size)), "input"), {});
        for (const uint64_t address : {0x100, 0x110, 0x120})
            move_function_at(binary, address);  // As in the seed.
    } catch (const Error&) {
        return 0;
    }
    return 0;
}
