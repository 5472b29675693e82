// The input is a stretch of one of the driver's rings.
#include "collector/backends/driver/decoder.h"
#include "common/os/error.h"
#include "tests/fuzz/batch_check.h"

using namespace sepia;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const auto words = fuzz::as_words(fuzz::as_text(data, size));
    const auto ring = std::as_bytes(std::span(words));
    for (const bool with_stacks : {false, true}) {
        collector::driver::Decoder decoder({2, 0, 1}, with_stacks);
        collector::RecordBatch batch;
        batch.horizon = uint64_t{1} << 62;
        batch.stack_limit = 128;
        try {
            fuzz::require(decoder.decode(ring, 0, batch) <= ring.size(), "it uses no more than it was given");
        } catch (const Error&) {
            continue;
        }
        fuzz::check_batch(batch, 3);
    }
    return 0;
}
