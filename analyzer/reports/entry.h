// A report as an entry of a table. `sepia report`, its help, and what follows a collection read these.
#pragma once

#include <cstdint>
#include <string>

#include "analyzer/reports/request.h"
#include "common/options/configurable.h"

namespace sepia::analyzer {

using ReportMaker = Configurable<Report(const Parts&, const Request&)>;
using PageMaker = Configurable<std::string(const Parts&, const Request&)>;

// How a report joins the summary that `collect` prints.
enum class Joining : uint8_t {
    at_end,          // Whole, and the summary loses its tables.
    after_overview,  // Without its own first section, and the summary stays whole.
};

struct ReportEntry {
    const char* name;
    const char* purpose;
    ReportMaker make;
    const char* follows = nullptr;  // The analysis after which `collect` prints it too.
    Joining joining = Joining::at_end;
    PageMaker make_page;  // In place of `make`, for HTML. It needs a file, and takes no --format.
    FrameView frames = FrameView::mixed;  // Without --frames.
};

}  // namespace sepia::analyzer
