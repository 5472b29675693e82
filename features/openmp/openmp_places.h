// Names the constructs of one part by function and line, and says which of its rows a query selects.
#pragma once

#include <compare>
#include <string>

#include "analyzer/query/parts.h"
#include "analyzer/query/selection.h"
#include "features/openmp/openmp_table.h"

namespace sepia::analyzer::openmp {

// Alike for the same construct in any part, and for all its inlined copies.
struct Place {
    std::string function;  // The one in which it is written. Empty for no place.
    std::string module;
    std::string file;
    uint32_t line = 0;
    uint64_t address = 0;  // Only where there is no line.

    auto operator<=>(const Place&) const = default;

    // "solve (app.c:12)"
    std::string text() const;
    // "PATH:LINE", or empty.
    std::string source_line() const;
};

bool has_openmp(const result::Part& part);

// `site` is as in the table.
Place place_of(const result::Part& part, uint32_t site);

// A wait that was reached by a jump seems to be in the runtime. Its region then stands for it.
Place place_of(const result::Part& part, const result::OpenMpTime& row);

const char* name_of(result::OpenMpKind kind);

// By the filters. Those on code look at a row's region, or at its own site outside any.
class RowChoice {
public:
    RowChoice(const Parts& parts, const result::Part& part, const Query& query);

    bool passes_filters(const result::OpenMpTime& row);

    // How much of it lies in the range of time, from 0 to 1.
    double share_of(const result::OpenMpTime& row) const;

    Nanoseconds start_of(const result::OpenMpTime& row) const { return offset_ + row.start; }

private:
    TimeRange range_;
    Nanoseconds offset_ = 0;
    Query timeless_;
    Selection selection_;
    bool has_locations_ = false;
};

}  // namespace sepia::analyzer::openmp
