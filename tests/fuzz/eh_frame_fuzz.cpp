// The input is an ELF file, whose unwind tables are read, by libdw and by us, and then followed.
#include "collector/unwind/rule_cache.h"
#include "collector/unwind/unwinder.h"
#include "common/os/error.h"
#include "common/symbols/unwind_ranges.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;
using namespace sepia::unwind;

namespace {

// Where the seed has its code.
constexpr uint64_t kCode = 0x100;
constexpr uint64_t kCodeBytes = 0x40;

class Program : public RuleSource {
public:
    explicit Program(const elf::ElfFile& file) : rules_(file, {}) {}

    FrameRule rule_at(RuntimeAddress address) override {
        return ++questions_ > 200 ? FrameRule{} : rules_.rule_at(FileOffset{address});
    }
    CallSite call_before(RuntimeAddress address) override { return rules_.call_before(FileOffset{address}); }
    std::optional<arch::TracedFrame> traced_frame_at(arch::CodePoint point) override {
        return rules_.traced_frame_at(point);
    }

private:
    RuleCache rules_;
    size_t questions_ = 0;
};

void unwind_everywhere(const elf::ElfFile& file) {
    const symbols::UnwindRanges ranges(file);
    Program program(file);
    const std::vector<uint64_t> stack{kCode + 5, 0x7020, kCode + 0x15, kCode + 0x25, 0x7040, kCode + 0x35,
                                      0,         0};
    UserState state{
        .is_32_bit = !file.is_64_bit(), .stack_start = 0x7000, .stack = std::as_bytes(std::span(stack))};
    state.registers.fill(state.stack_start);
    std::vector<RuntimeAddress> frames;
    for (uint64_t address = kCode; address < kCode + kCodeBytes; address += 6) {
        if (const auto range = ranges.covering(address))
            fuzz::require(range->start <= address && address < range->end, "a range covers its address");
        state.registers[arch::kInstructionPointer] = address;
        unwind::unwind(state, program, frames);
        fuzz::require(!frames.empty(), "a stack has its leaf");
    }
}

}  // namespace

// libdw makes room for any register that a table names, up to 2 GiB: a limit that docs/limits.md states.
// Failing such requests lets the search go on, and tries the path on which libdw has no memory.
extern "C" const char* __asan_default_options() {
    return "allocator_may_return_null=1:max_allocation_size_mb=32";
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    std::optional<elf::ElfFile> file;
    try {
        file.emplace(std::make_shared<elf::Image>(std::string(fuzz::as_text(data, size)), "input"));
    } catch (const Error&) {
        return 0;
    }
    unwind_everywhere(*file);
    return 0;
}
