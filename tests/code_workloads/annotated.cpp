// Optimised C++ for the reports of source and assembly. The tests find its lines by their tags.
#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <map>
#include <vector>

namespace shapes {

volatile unsigned long sink;

static inline __attribute__((always_inline)) unsigned long stir(unsigned long value) {
    value ^= value >> 13;
    return value * 0x9e3779b1U + 1;  // [stir]
}

// Each turn of either loop takes as long as any other, so they share the time 3 to 1.
__attribute__((noinline)) unsigned long two_loops(unsigned long turns, unsigned long value) {  // [declared]
    for (unsigned long turn = 0; turn < 3 * turns; ++turn) {                                   // [long loop]
        value = stir(value);                                                                   // [long call]
    }
    sink = value;
    for (unsigned long turn = 0; turn < turns; ++turn) {  // [short loop]
        value = stir(value);                              // [short call]
    }
    return value;
}  // [end]

__attribute__((noinline, cold)) void rarely() {
    sink = sink + 1;
}

// GCC moves what follows a cold call to a part of its own.
__attribute__((noinline)) unsigned long split(unsigned long turns, unsigned long value) {
    if (turns > 5) {
        rarely();
        for (unsigned long turn = 0; turn < turns; ++turn) value = value * value + turn;  // [cold loop]
        rarely();
    }
    for (unsigned long row = 0; row < turns / 64; ++row) {  // [outer loop]
        for (unsigned long column = 0; column < 60 + (sink & 7); ++column)
            value ^= value * 7;  // [inner loop]
        sink = value;
    }
    return value;
}

__attribute__((noinline)) unsigned long containers(unsigned long value) {
    std::vector<unsigned long> numbers;
    std::map<unsigned long, int> counts;
    for (int index = 0; index < 6000; ++index) numbers.push_back(value = value * 69069 + 1);
    std::sort(numbers.begin(), numbers.end(), [](auto one, auto other) { return one % 997 < other % 997; });
    for (const unsigned long number : numbers) ++counts[number % 1021];
    return counts.size() + value;
}

__attribute__((noinline)) void read_clock() {
    timespec now{};
    for (int turn = 0; turn < 5000; ++turn) clock_gettime(CLOCK_MONOTONIC, &now);
}

}  // namespace shapes

// The argument is milliseconds of CPU time.
int main(int count, char** arguments) {
    const long limit = (count > 1 ? std::atol(arguments[1]) : 300) * (CLOCKS_PER_SEC / 1000);
    unsigned long value = 1;
    while (std::clock() < limit) {
        value = shapes::two_loops(200000 + (value & 0xfff), value);  // [main call]
        value = shapes::split(150000 + (value & 0xfff), value);
        value = shapes::containers(value);
        shapes::read_clock();
    }
    shapes::sink = value;
}
