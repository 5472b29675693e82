// The input is what `perf stat -x` printed.
#include "collector/import/perf_stat.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    collector::StatOrigin origin{"counts.csv"};
    // Seldom, as loading a model takes far longer than the rest.
    if (size % 32 == 0) origin.cpu = pmu::parse_cpu_model("GenuineIntel-6-97");
    try {
        const result::Part part = collector::import_perf_stat(fuzz::as_text(data, size), origin);
        for (const result::Count& count : part.counts) {
            fuzz::require(count.event < part.events.size(), "a count is of an event");
            fuzz::require(count.running <= count.enabled, "an event runs only while it is enabled");
            fuzz::require(count.start <= count.end, "an interval ends after it starts");
        }
    } catch (const Error& error) {
        fuzz::require(std::string_view(error.what()).starts_with(origin.name), "a refusal names the file");
    }
    return 0;
}
