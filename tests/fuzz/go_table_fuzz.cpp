// The input is a Go program's table of functions.
#include "common/symbols/go_table.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const symbols::GoTable table(fuzz::as_text(data, size), 0x1000);
    for (uint64_t address = 0x1000; address < 0x1040; address += 7) {
        const auto function = table.covering(address);
        if (!function) continue;
        fuzz::require(function->start <= address && address < function->end, "a function covers its address");
        fuzz::require(function->frame_size_at(address).value_or(0) >= 0, "a frame has no negative size");
    }
    return 0;
}
