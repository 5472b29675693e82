// A report as an entry of a table. `sepia report`, its help, and what follows a collection read these.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analyzer/reports/counter_track.h"
#include "analyzer/reports/finding.h"
#include "analyzer/reports/request.h"
#include "common/options/configurable.h"

namespace sepia::analyzer {

class Drawing;
struct ReportEntry;

using ReportMaker = Configurable<Report(const Parts&, const Request&)>;
using PageMaker = Configurable<std::string(const Parts&, const Request&, const std::vector<ReportEntry>&)>;

// How a report joins the summary that `collect` prints.
enum class Joining : uint8_t {
    at_end,               // Whole, and the summary loses its tables.
    after_overview,       // Without its own first section, and the summary stays whole.
    in_place_of_hottest,  // Likewise, but the summary loses its table of functions.
};

// How a report appears in the page and in `sepia view`. Both read these through views.h.
struct Browsing {
    // With a title, its sections are a view of their own, in each result that it `applies` to. For rows that
    // lead to the timeline or to a function, see render/row_links.h.
    const char* title = nullptr;
    bool (*applies)(const Parts&) = nullptr;
    bool follows_weight = false;  // The view is made anew for each weight that the reader can choose.
    // What it draws on the timeline: none, for a result that does not have them.
    std::vector<CounterTrack> (*counters)(const Parts&, const Query&) = nullptr;
    // Its spans and arrows, for the page and `export trace`: see drawing.h. It is called for every result.
    void (*draw)(const Parts&, const Query&, Drawing&) = nullptr;
};

struct ReportEntry {
    const char* name;
    const char* purpose;
    ReportMaker make;
    const char* follows = nullptr;  // The analysis after which `collect` prints it too.
    Joining joining = Joining::at_end;
    size_t joined_sections = SIZE_MAX;  // The most that join, for a long report. Not with Joining::at_end.
    PageMaker make_page;  // In place of `make`, for HTML. It needs a file, and takes no --format.
    FrameView frames = FrameView::mixed;  // Without --frames.
    Browsing browsing;
    Finder findings = nullptr;  // What it offers to `report advice`.
};

}  // namespace sepia::analyzer
