// The table that says how wide the recording CPU's vectors are. Its model cannot tell, as a hypervisor may
// hide some.
#pragma once

#include "common/result/declaration.h"
#include "common/result/part.h"

namespace sepia::result {

struct CpuVectors {
    uint32_t bits = 0;  // For integers and floating point alike.
};

template <>
struct Schema<CpuVectors> {
    static constexpr const char* kChunkKind = "cpu_vectors";

    static void fields(auto&& visit) { visit("bits", &CpuVectors::bits, Coding::plain); }

    static bool is_sound(const CpuVectors& /*row*/, const Part& /*part*/) { return true; }
};

}  // namespace sepia::result
