#include "arch/x86_64/roof_kernels.h"

namespace sepia::arch {
namespace {

// Each round has so many independent instructions, which covers two pipes with a latency of up to seven.
constexpr uint64_t kChains = 14;

#define SEPIA_EACH_CHAIN(text) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13\n" text "\n.endr\n"
#define SEPIA_VECTOR_REGISTERS                                                                        \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", \
        "xmm12", "xmm13", "xmm14", "xmm15"

// The operands are zeros, which can neither overflow nor become subnormal.
#define SEPIA_ROUNDS(before, round, after)                                    \
    asm volatile(before ".p2align 6\n1:\n" round "sub $1, %0\njnz 1b\n" after \
                 : "+r"(rounds)                                               \
                 :                                                            \
                 : "cc", SEPIA_VECTOR_REGISTERS)

#define SEPIA_FUSED(type, r)                                                                           \
    SEPIA_ROUNDS("vzeroall\n", SEPIA_EACH_CHAIN("vfmadd231" type " %%" r "14, %%" r "15, %%" r "\\n"), \
                 "vzeroupper\n")

#define SEPIA_EACH_PAIR(multiply, add) \
    ".irp n,0,1,2,3,4,5,6\n" multiply "\n.endr\n.irp n,7,8,9,10,11,12,13\n" add "\n.endr\n"

#define SEPIA_AVX(type)                                                      \
    SEPIA_ROUNDS("vzeroall\n",                                               \
                 SEPIA_EACH_PAIR("vmul" type " %%ymm14, %%ymm15, %%ymm\\n",  \
                                 "vadd" type " %%ymm14, %%ymm15, %%ymm\\n"), \
                 "vzeroupper\n")

#define SEPIA_SSE(type)                                                                   \
    SEPIA_ROUNDS(SEPIA_EACH_CHAIN("xorps %%xmm\\n, %%xmm\\n") "xorps %%xmm15, %%xmm15\n", \
                 SEPIA_EACH_PAIR("mul" type " %%xmm15, %%xmm\\n", "add" type " %%xmm15, %%xmm\\n"), "")

#define SEPIA_LOADS(move, r, bytes, after)                                    \
    asm volatile(                                                             \
        "2:\nmov %2, %0\n.p2align 6\n1:\n"                                    \
        ".irp n,0,1,2,3,4,5,6,7\n" move " \\n*" bytes "(%0), %%" r            \
        "\\n\n.endr\n"                                                        \
        "add $8*" bytes ", %0\ncmp %3, %0\njb 1b\nsub $1, %1\njnz 2b\n" after \
        : "=&r"(next), "+&r"(passes)                                          \
        : "r"(start), "r"(start + size)                                       \
        : "cc", "memory", SEPIA_VECTOR_REGISTERS)

void run_fused(unsigned bits, bool is_double, uint64_t rounds) {
    switch (bits + (is_double ? 1 : 0)) {
        case 0:
            SEPIA_FUSED("ss", "xmm");
            break;
        case 1:
            SEPIA_FUSED("sd", "xmm");
            break;
        case 512:
            SEPIA_FUSED("ps", "zmm");
            break;
        case 513:
            SEPIA_FUSED("pd", "zmm");
            break;
        case 256:
            SEPIA_FUSED("ps", "ymm");
            break;
        default:
            SEPIA_FUSED("pd", "ymm");
    }
}

void run_unfused(unsigned bits, bool is_double, uint64_t rounds) {
    switch (bits + (is_double ? 1 : 0)) {
        case 0:
            SEPIA_SSE("ss");
            break;
        case 1:
            SEPIA_SSE("sd");
            break;
        case 128:
            SEPIA_SSE("ps");
            break;
        case 129:
            SEPIA_SSE("pd");
            break;
        case 256:
            SEPIA_AVX("ps");
            break;
        default:
            SEPIA_AVX("pd");
    }
}

}  // namespace

unsigned usable_vector_bits() {
    if (__builtin_cpu_supports("avx512f")) return 512;
    return __builtin_cpu_supports("avx") ? 256 : 128;
}

unsigned full_vector_bits() {
    return __builtin_cpu_supports("avx2") ? usable_vector_bits() : 128;
}

uint64_t run_arithmetic(bool is_vector, bool is_double, uint64_t rounds) {
    const unsigned bits = is_vector ? usable_vector_bits() : 0;
    const bool fuses = __builtin_cpu_supports("fma") && usable_vector_bits() > 128;
    (fuses ? run_fused : run_unfused)(bits, is_double, rounds);
    const unsigned lanes = is_vector ? bits / (is_double ? 64 : 32) : 1;
    return rounds * kChains * lanes * (fuses ? 2 : 1);
}

void run_loads(const std::byte* start, size_t size, uint64_t passes) {
    const std::byte* next = nullptr;
    switch (usable_vector_bits()) {
        case 512:
            SEPIA_LOADS("vmovaps", "zmm", "64", "vzeroupper\n");
            break;
        case 256:
            SEPIA_LOADS("vmovaps", "ymm", "32", "vzeroupper\n");
            break;
        default:
            SEPIA_LOADS("movaps", "xmm", "16", "");
    }
}

#undef SEPIA_EACH_CHAIN
#undef SEPIA_VECTOR_REGISTERS
#undef SEPIA_ROUNDS
#undef SEPIA_FUSED
#undef SEPIA_EACH_PAIR
#undef SEPIA_AVX
#undef SEPIA_SSE
#undef SEPIA_LOADS

}  // namespace sepia::arch
