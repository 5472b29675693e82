// The input is an Intel PT trace of a small loop, with a loss in its middle.
#include "features/processor_trace/decoding/stream_decoder.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;
using namespace sepia::collector;

namespace {

constexpr RuntimeAddress kStart = 0x1000;
// jz +0; call rax; call +2; jmp back to the start; ret
constexpr std::string_view kCode("\x74\x00\xff\xd0\xe8\x02\x00\x00\x00\xeb\xf5\xc3", 12);

bool has_code(RuntimeAddress address) {
    return address - kStart < kCode.size();
}

int read_code(uint8_t* into, size_t size, const pt_asid* /*space*/, uint64_t address, void* /*context*/) {
    if (!has_code(address)) return -pte_nomap;
    return static_cast<int>(kCode.copy(reinterpret_cast<char*>(into), size, address - kStart));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    pt::Trace trace;
    trace.clock.add_reading(0, 1);
    trace.clock.add_reading(3, 2);
    trace.add(0, 0, fuzz::as_text(data, size));
    trace.streams[0].losses = {size * 3 / 4};
    const pt::Owned<pt_image> image(LIBIPT(pt_image_alloc)(nullptr), LIBIPT(pt_image_free));
    LIBIPT(pt_image_set_callback)(image.get(), read_code, nullptr);

    pt::StreamDecoder decoder(trace, trace.streams[0]);
    Nanoseconds time = 0;
    for (pt::Step step = decoder.next(); step.kind != pt::Step::Kind::end; step = decoder.next()) {
        if (step.kind == pt::Step::Kind::entered) decoder.use(image.get(), has_code);
        fuzz::require(step.kind != pt::Step::Kind::ran || has_code(step.address), "only known code runs");
        fuzz::require(decoder.time() >= time, "time never falls");
        time = decoder.time();
    }
    return 0;
}
