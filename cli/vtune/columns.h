// Sepia's reports in VTune's columns.
#pragma once

#include "cli/vtune/sheet.h"

namespace sepia::cli::vtune {

// A column that VTune groups and filters by.
struct Grouping {
    const char* name;
    const char* title;
    const char* key;    // As Sepia's --group-by and --filter have it.
    const char* field;  // The column of Sepia's reports that it shows.
};

// By name or title, in any letter case. Throws Error.
const Grouping& grouping_named(std::string_view typed);
std::vector<std::string> grouping_names();

struct Layout {
    std::vector<Grouping> groupings;
    bool as_percent = false;
};

// Each takes the report of that name, made for CSV.
Sheet hotspots_sheet(const analyzer::Report& report, const Layout& layout);
Sheet hw_events_sheet(const analyzer::Report& report, const Layout& layout);
Sheet top_down_sheet(const analyzer::Report& report, const Layout& layout);
Sheet callstacks_sheet(const analyzer::Report& report, const Layout& layout);
Sheet summary_sheet(const analyzer::Report& report, const Layout& layout);

}  // namespace sepia::cli::vtune
