// The input is a metric's formula.
#include <cmath>

#include "common/os/error.h"
#include "common/pmu/formula.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    pmu::SymbolId symbols = 0;
    pmu::Formula formula;
    try {
        formula = pmu::Formula(fuzz::as_text(data, size), [&](std::string_view) { return symbols++; });
    } catch (const Error&) {
        return 0;
    }
    for (const double value : {0.0, 1.5, -1e308, pmu::kNotMeasured}) {
        const double result = formula.evaluate([&](pmu::SymbolId symbol) {
            fuzz::require(symbol < symbols, "a formula asks only for what it bound");
            return value * (symbol % 2 + 0.5);
        });
        fuzz::require(!std::isinf(result), "a metric is a number or not measured");
    }
    return 0;
}
