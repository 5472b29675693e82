// With lto_main.cpp, spends 60, 30 and 10% of its time in three functions. Link-time optimisation inlines
// each into its caller in the other file, so that only the debug information knows of them.
#include <cstdint>

static inline uint64_t spin(uint64_t state, uint64_t count) {
    for (; count > 0; --count) state = (state ^ state >> 7) * 0x9e3779b97f4a7c15;
    return state;
}

uint64_t sixty(uint64_t state, uint64_t unit) {
    return spin(state, 6 * unit);
}

uint64_t thirty(uint64_t state, uint64_t unit) {
    return spin(state, 3 * unit);
}

uint64_t ten(uint64_t state, uint64_t unit) {
    return spin(state, unit);
}
