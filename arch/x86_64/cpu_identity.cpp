#include "arch/x86_64/cpu_identity.h"

#include <cpuid.h>

#include <array>
#include <cstring>

namespace sepia::arch {
namespace {

// All zeros where the CPU lacks it.
struct Leaf {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;

    explicit Leaf(unsigned number) { __get_cpuid_count(number, 0, &eax, &ebx, &ecx, &edx); }
};

template <size_t Count>
std::string text_of(const std::array<unsigned, Count>& words) {
    char text[sizeof words + 1] = {};
    std::memcpy(text, words.data(), sizeof words);
    return text;
}

}  // namespace

CpuIdentity cpu_identity() {
    const Leaf vendor(0);
    const unsigned signature = Leaf(1).eax;
    CpuIdentity cpu{text_of(std::array{vendor.ebx, vendor.edx, vendor.ecx}), signature >> 8 & 0xf,
                    signature >> 4 & 0xf, signature & 0xf};
    if (cpu.family == 0xf) cpu.family += signature >> 20 & 0xff;
    if (cpu.family >= 6) cpu.model |= (signature >> 16 & 0xf) << 4;
    return cpu;
}

std::string cpu_brand() {
    const Leaf a(0x80000002), b(0x80000003), c(0x80000004);
    return text_of(
        std::array{a.eax, a.ebx, a.ecx, a.edx, b.eax, b.ebx, b.ecx, b.edx, c.eax, c.ebx, c.ecx, c.edx});
}

bool is_virtual_machine() {
    return Leaf(1).ecx >> 31 != 0;
}

// Intel SDM volume 2, CPUID leaf 0AH.
IntelCounters intel_counters() {
    const Leaf architectural(0xa);
    return {architectural.eax & 0xff, architectural.eax >> 8 & 0xff, architectural.edx & 0x1f};
}

// AMD APM volume 3, CPUID functions 8000_0022h and 8000_0001h.
AmdCounters amd_counters() {
    const bool has_core_extension = (Leaf(0x80000001).ecx >> 23 & 1) != 0;
    if (const Leaf version_2(0x80000022); (version_2.eax & 1) != 0)
        return {has_core_extension, version_2.ebx & 0xf};
    return {has_core_extension, has_core_extension ? 6U : 4U};
}

}  // namespace sepia::arch
