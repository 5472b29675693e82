// Optimised C++ whose time is known by line: 75% on the line marked HEAVY and 25% on the one marked LIGHT,
// of all that `two_loops` takes. The rest is library templates, inlined several deep.
// Usage: annotated CPU_SECONDS
#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "../workloads/burn.h"

namespace {

inline __attribute__((always_inline)) void inlined_spin(long count) {
    SPIN(count);  // INLINED
}

KEPT void two_loops(long unit) {
    SPIN(3 * unit);  // HEAVY
    SPIN(unit);      // LIGHT
}

KEPT void host(long unit) {
    inlined_spin(unit);  // CALL
}

KEPT size_t use_containers(unsigned& seed) {
    std::vector<int> numbers(10'000);
    std::generate(numbers.begin(), numbers.end(), [&seed] { return rand_r(&seed) % 3000; });
    std::sort(numbers.begin(), numbers.end(), [](int one, int other) { return one % 997 < other % 997; });
    std::map<std::string, int> counts;
    for (const int number : numbers) ++counts[std::to_string(number)];
    return counts.size();
}

}  // namespace

int main(int, char** argv) {
    unsigned seed = 1;
    size_t sum = 0;
    FOR_CPU_SECONDS(strtod(argv[1], nullptr)) {
        two_loops(400'000 + rand_r(&seed) % 400'000);
        host(400'000);
        sum += use_containers(seed);
    }
    return sum == 0;
}
