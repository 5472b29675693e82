#include "features/mpi/report/mpi_reports.h"

#include "analyzer/render/source_columns.h"
#include "features/mpi/otf2/otf2_export.h"
#include "features/mpi/report/sections.h"
#include "features/mpi/report/timeline.h"
#include "features/mpi/report/verdict.h"

namespace sepia::analyzer::mpi {
namespace {

Report make_report(const Parts& parts, const Request& request) {
    if (!request.query.keys.empty()) {
        throw Error(
            "'report mpi' has its own tables, and takes no --group-by. For one rank's calls, use --filter "
            "rank=N");
    }
    // The rows of its large tables are made as they are printed.
    const auto survey = std::make_shared<const Survey>(survey_job(parts, request.query));
    if (survey->job.ranks.empty() && !survey->job.is_of_mpi_trace) throw_no_trace(parts);
    return with_source_files(
        Report{"mpi",
               {overview_section(parts, *survey, request), last_call_section(*survey, request),
                wait_section(survey, request), path_section(*survey, request), call_section(*survey, request),
                site_section(*survey, request), rank_section(*survey, request),
                matrix_section(survey, request), size_section(*survey)}});
}

}  // namespace
}  // namespace sepia::analyzer::mpi

namespace sepia::features {

Feature mpi_reports() {
    namespace reading = analyzer::mpi;
    return {.reports = {{.name = "mpi",
                         .purpose = "MPI calls and messages, and which rank kept the others waiting",
                         .make = reading::make_report,
                         .follows = "mpi-trace",
                         .joining = analyzer::Joining::in_place_of_hottest,
                         .joined_sections = 3,
                         .browsing = {.title = "MPI",
                                      .applies = reading::has_mpi_trace,
                                      .draw = reading::draw_calls},
                         .findings = reading::find_faults}},
            .exports = {{.name = "otf2",
                         .purpose = "MPI calls and messages, for Vampir, ViTE and Scalasca",
                         .write_directory = reading::write_otf2}}};
}

}  // namespace sepia::features
