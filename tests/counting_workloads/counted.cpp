// Compiled code that is hard to move. It prints what it worked out, and then each function's calls.
#include <dlfcn.h>
#include <execinfo.h>
#include <sys/mman.h>

#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <stdexcept>

#ifdef __clang__
#define KEPT extern "C" __attribute__((noinline))
#else
#define KEPT extern "C" __attribute__((noipa))
#endif

constexpr unsigned kRounds = 1'000'000;
unsigned destroyed = 0;
unsigned failures = 0;

struct Guard {
    ~Guard() { ++destroyed; }
};

// Enough work in each function to be sampled, in a loop of that many trips.
__attribute__((always_inline)) inline unsigned stir(unsigned value, unsigned trips) {
    for (unsigned trip = 0; trip < trips; ++trip)
        asm volatile("imul $33, %0, %0; imul $5, %0, %0" : "+r"(value));
    return value;
}

KEPT __attribute__((cold)) void rarely() {
    ++failures;
}

KEPT unsigned with_switch(unsigned value, unsigned steps) {
    for (unsigned step = 0; step < steps; ++step) {
        switch (step % 8) {
            case 0:
                value += 3;
                [[fallthrough]];
            case 1:
                value ^= step;
                break;
            case 2:
                value *= 7;
                break;
            case 3:
                value -= failures;
                break;
            case 4:
                value >>= 1;
                break;
            case 5:
                value |= 64;
                break;
            case 6:
                rarely();  // So this entry of the table leads to the cold part.
                break;
            default:
                value += value >> 3;
        }
    }
    return value;
}

KEPT unsigned with_computed_goto(const unsigned char* code, unsigned value) {
    static void* const kSteps[] = {&&add, &&multiply, &&shift, &&stop};
    goto* kSteps[*code++];
add:
    value += 11;
    goto* kSteps[*code++];
multiply:
    value *= 13;
    goto* kSteps[*code++];
shift:
    value ^= value >> 5;
    goto* kSteps[*code++];
stop:
    return value;
}

KEPT unsigned thrower(unsigned value, unsigned trips) {
    if (value % 1000 == 0) throw std::runtime_error("a round number");
    return stir(value, trips);
}

KEPT unsigned unwound(unsigned value) {
    const Guard guard;
    return thrower(value, 8) + 1;
}

KEPT unsigned catcher(unsigned rounds) {
    unsigned sum = 0;
    for (unsigned round = 0; round < rounds; ++round) {
        try {
            sum += unwound(round);
        } catch (const std::runtime_error&) {
            sum += 5;
        }
    }
    return sum;
}

jmp_buf way_back;

KEPT void jumper(unsigned value) {
    if (stir(value, 16) % 2 == 1) longjmp(way_back, 1);
}

KEPT unsigned with_setjmp(unsigned value) {
    if (setjmp(way_back) != 0) return 1;
    jumper(value);
    return 0;
}

KEPT unsigned depth_of_stack(unsigned trips) {
    void* frames[32];
    stir(1, trips);
    Dl_info module;
    return backtrace(frames, 32) + 100 * dladdr(__builtin_return_address(0), &module);
}

KEPT unsigned faulting(const volatile unsigned* address, unsigned trips) {
    const Guard guard;
    return stir(1, trips) + *address;
}

KEPT void guarded_writes(volatile unsigned* page, unsigned trips) {
    for (unsigned trip = 0; trip < trips; ++trip) *page = *page + trip;
}

void* guarded_page = nullptr;

// As a garbage collector's write barrier, or else as Ada's checks.
void on_fault(int /*signal*/, siginfo_t* details, void* /*context*/) {
    if (details->si_addr != guarded_page) throw std::runtime_error("a fault");
    mprotect(guarded_page, 4096, PROT_READ | PROT_WRITE);
}

unsigned survive_faults() {
    struct sigaction action {};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_NODEFER;
    sigaction(SIGSEGV, &action, nullptr);
    guarded_page = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unsigned caught = 0;
    for (int round = 0; round < 10; ++round) {
        mprotect(guarded_page, 4096, PROT_READ);
        guarded_writes(static_cast<unsigned*>(guarded_page), 5 * kRounds);
        try {
            faulting(nullptr, kRounds);
        } catch (const std::runtime_error&) {
            ++caught;
        }
    }
    return caught + *static_cast<unsigned*>(guarded_page);
}

int main() {
    const unsigned char code[] = {0, 1, 2, 0, 0, 1, 2, 2, 1, 0, 1, 2, 3};
    unsigned sum = catcher(2 * kRounds);
    for (unsigned round = 0; round < kRounds; ++round)
        sum += with_switch(round, 16) + with_computed_goto(code, round) + with_setjmp(round);
    const unsigned depth = depth_of_stack(10 * kRounds);
    const unsigned survived = survive_faults();
    std::printf("%u %u %u %u %u\n", sum, depth, survived, destroyed, failures);
}
