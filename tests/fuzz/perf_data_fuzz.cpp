// The input is a perf.data file, in the form for files or for pipes.
#include "collector/import/perf_data/events.h"
#include "collector/import/perf_data/reader.h"
#include "common/os/error.h"
#include "tests/fuzz/batch_check.h"

using namespace sepia;
using namespace sepia::collector;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    constexpr size_t kMostHeldBytes = 4096;  // So that small inputs overflow it too.
    std::vector<perf_data::Input> inputs;
    inputs.emplace_back("perf.data", std::string(fuzz::as_text(data, size)));
    try {
        perf_data::Reader reader(std::move(inputs), kMostHeldBytes);
        const size_t events = describe_events(reader.recording()).size();
        for (RecordBatch batch; reader.read(batch);) fuzz::check_batch(batch, events);
        fuzz::require(describe_events(reader.recording()).size() == events, "the events stay as they were");
    } catch (const Error& error) {
        fuzz::require(std::string_view(error.what()).starts_with("perf.data "), "a refusal names the file");
    }
    return 0;
}
