// Results of other releases: older ones are adapted in memory, and newer ones are read as far as they can be.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/result/database.h"
#include "common/result/part.h"

namespace sepia::result {

inline constexpr int32_t kApplicationId = 0x53455049;  // "SEPI"

// It rises only when something stored changes its meaning, and `upgrade` then gets a step.
inline constexpr int32_t kFormatVersion = 1;
inline constexpr int32_t kOldestFormatVersion = 1;

// Of this Sepia: "0.2.0".
const char* release();

// Whether `other`, a run's sepia_version, is of a later release than this one.
bool is_later_release(const std::string& other);

// What a file says of its own making.
struct Provenance {
    int64_t format_version = 0;
    std::string release;
    bool has_traits = true;
    std::vector<std::string> unknown;  // Tables, and columns as "table.column".
};

// Comes before any table is read or rewritten. The format version is 0 for a file that is no result.
Provenance provenance_of(Database& database);

// Gives a part that was just read the meaning that this release expects, and says what it had to skip.
void upgrade(Part& part, const Provenance& provenance);

// For a part that cannot be read or rewritten because a later release wrote it.
Error too_new(const std::string& path, const Provenance& provenance, const std::string& obstacle);
Error too_new(const std::string& path, const Provenance& provenance);  // For its format version.

}  // namespace sepia::result
