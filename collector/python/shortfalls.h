// Keeps count of the samples in Python that got no frames of Python's, and says why.
#pragma once

#include <cstdint>

#include "common/text/note.h"

namespace sepia::collector::python {

// In samples.
struct Shortfalls {
    uint64_t merged = 0;
    uint64_t unfit = 0;  // Their frames made no sense, or did not fit the native ones.
    uint64_t of_unknown_version = 0;
    uint64_t not_walked = 0;  // An estimate. Their process has an interpreter that a walk would find,
    uint64_t not_found = 0;   // and these have none that it could.

    void explain(Notes& notes) const;
};

}  // namespace sepia::collector::python
