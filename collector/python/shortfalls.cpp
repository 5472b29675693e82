#include "collector/python/shortfalls.h"

#include <fmt/format.h>

#include "runtime/python/layouts.h"

namespace sepia::collector::python {

void Shortfalls::explain(Notes& notes) const {
    // Fewer are lost while an interpreter is being loaded.
    constexpr uint64_t kFewestSamples = 32;
    constexpr uint64_t kLeastPercent = 5;
    const uint64_t all = merged + unfit + of_unknown_version + not_walked + not_found;
    const auto say = [&](uint64_t samples, uint64_t fewest, std::string_view why) {
        if (samples < fewest || 100 * samples < kLeastPercent * all) return;
        notes.push_back(fmt::format("About {}% of the samples in Python have native frames alone. {}",
                                    (100 * samples + all / 2) / all, why));
    };
    say(of_unknown_version, 1,
        fmt::format("This Sepia knows the releases of CPython 3.{} to 3.{}, and theirs is another.",
                    int{PYTHON_OLDEST}, int{PYTHON_NEWEST}));
    say(unfit, kFewestSamples,
        "The interpreter's own frames were not as its version lays them out, or did not match the native "
        "ones.");
    say(not_walked, kFewestSamples,
        "'collect hotspots' reads Python's own frames with --backend bpf, which takes root; with --backend "
        "perf for a program that it launches outside a container; and with --backend timer.");
    say(not_found, kFewestSamples,
        "Sepia found no interpreter in their process. It reads a 64-bit CPython that is dynamically linked, "
        "and exports _PyRuntime.");
}

}  // namespace sepia::collector::python
