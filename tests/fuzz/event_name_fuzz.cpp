// The input is what follows -e, which is resolved for a hybrid Intel CPU and for an AMD one.
#include "common/os/error.h"
#include "tests/common/pmu/mock_machine.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;

namespace {

void resolve(const pmu::Catalog& catalog, const std::string& spec, bool suggests) {
    try {
        if (!suggests && !catalog.resolve_on(catalog.machine().cores.back(), spec)) return;
        const auto events = catalog.resolve(spec);
        fuzz::require(!events.empty(), "a name that is not refused gives an event");
        for (const pmu::Event& event : events)
            fuzz::require(event.user || event.kernel, "it counts somewhere");
    } catch (const Error& error) {
        fuzz::require(*error.what() != '\0', "a refusal says why");
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    static test::MockMachine intel("GenuineIntel-6-97");
    static test::MockMachine amd("AuthenticAMD-25-11");
    static const pmu::Catalog kCatalogs[] = {intel.with_hybrid_pmus().catalog(), amd.with_pmu().catalog()};
    std::vector<std::vector<std::string>> groups;
    try {
        groups = pmu::split_event_list(fuzz::as_text(data, size));
        for (const auto& group : groups) {
            for (const std::string& spec : group) pmu::parse_event_spec(spec);
        }
    } catch (const Error&) {
        return 0;
    }
    // The search for similar names is slow, so few inputs get one.
    if (!groups.empty() && !groups.front().empty())
        resolve(kCatalogs[size % 2], groups.front().front(), size % 29 == 0);
    return 0;
}
