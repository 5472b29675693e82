// The table of roofs: the most that the recording machine could compute and move in a second.
#pragma once

#include <cstdint>

#include "common/result/declaration.h"

namespace sepia::result {

struct Part;

enum class RoofKind : uint8_t {
    // Floating-point operations, of which a fused multiply and add is two.
    scalar_single,
    scalar_double,
    vector_single,
    vector_double,
    // Bytes that instructions load and store.
    l1,
    l2,
    l3,
    memory,
};

struct Roof {
    RoofKind kind = RoofKind::scalar_single;
    uint32_t threads = 1;      // One, or as many as the command had CPUs.
    uint32_t vector_bits = 0;  // Of the instructions that measured it; 0 for scalar ones.
    uint64_t per_second = 0;   // Of all those threads together.
    uint64_t capacity = 0;     // A cache's bytes, as those threads have them together.
    uint64_t working_set = 0;  // The bytes that they read together, over and over.
    uint8_t was_busy = 0;      // Other work took the CPUs meanwhile, so it may be too low.

    bool is_bandwidth() const { return kind >= RoofKind::l1; }
};

template <>
struct Schema<Roof> {
    static constexpr const char* kChunkKind = "roofs";

    static void fields(auto&& visit) {
        visit("kind", &Roof::kind, Coding::plain);
        visit("threads", &Roof::threads, Coding::plain);
        visit("vector_bits", &Roof::vector_bits, Coding::plain);
        visit("per_second", &Roof::per_second, Coding::plain);
        visit("capacity", &Roof::capacity, Coding::plain);
        visit("working_set", &Roof::working_set, Coding::plain);
        visit("was_busy", &Roof::was_busy, Coding::plain);
    }

    static bool is_sound(const Roof& row, const Part& /*part*/) {
        return row.kind <= RoofKind::memory && row.threads != 0 && row.per_second != 0;
    }
};

}  // namespace sepia::result
