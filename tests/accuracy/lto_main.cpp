// The callers of lto_kernels.cpp. Usage: shares CPU_SECONDS
#include <cstdint>
#include <cstdlib>
#include <ctime>

#define CALLER(name)                                                        \
    uint64_t name(uint64_t state, uint64_t unit);                           \
    [[gnu::noinline]] uint64_t call_##name(uint64_t state, uint64_t unit) { \
        return name(state, unit) | 1;                                       \
    }

CALLER(sixty)
CALLER(thirty)
CALLER(ten)

int main(int /*count*/, char** arguments) {
    const double seconds = std::strtod(arguments[1], nullptr);
    uint64_t state = 1;
    while (static_cast<double>(std::clock()) < seconds * CLOCKS_PER_SEC) {
        const uint64_t unit = 200000 + state % 200000;
        state = call_ten(call_thirty(call_sixty(state, unit), unit), unit);
    }
    return state == 3 ? 1 : 0;
}
