// The table of the resident size, which the collector reads from /proc up to a hundred times a second.
#pragma once

#include "common/result/declaration.h"
#include "common/result/part.h"

namespace sepia::features {

// Of all the processes that are followed. A page that several share counts in each.
struct Resident {
    uint64_t microseconds = 0;
    uint64_t kibibytes = 0;
    uint64_t file_kibibytes = 0;  // The part that is code, mapped files and shared memory.

    bool operator==(const Resident&) const = default;
};

}  // namespace sepia::features

template <>
struct sepia::result::Schema<sepia::features::Resident> {
    static constexpr const char* kChunkKind = "resident";

    static void fields(auto&& visit) {
        visit("time_us", &features::Resident::microseconds, Coding::delta);
        visit("kib", &features::Resident::kibibytes, Coding::delta);
        visit("file_kib", &features::Resident::file_kibibytes, Coding::delta);
    }

    static bool is_sound(const features::Resident& row, const Part&) {
        return row.file_kibibytes <= row.kibibytes;
    }
};
