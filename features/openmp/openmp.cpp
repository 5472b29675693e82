#include "features/openmp/openmp.h"

#include "features/openmp/openmp_ledger.h"
#include "features/openmp/openmp_places.h"
#include "features/openmp/openmp_report.h"
#include "features/openmp/openmp_shim.h"

namespace sepia::features {
namespace {

bool has_constructs(const analyzer::Parts& parts) {
    bool found = false;
    parts.for_each([&found](const result::Part& part) { found |= analyzer::openmp::has_openmp(part); });
    return found;
}

}  // namespace

Feature openmp() {
    return {.ledger = collector::open_ledger<collector::openmp::OpenMpLedger>,
            .reports = {{.name = "openmp",
                         .purpose = "Parallel regions, their imbalance, barriers and locks",
                         .make = analyzer::openmp::make_report,
                         .follows = "threading",
                         .joining = analyzer::Joining::after_overview,
                         .browsing = {.title = "OpenMP",
                                      .applies = has_constructs,
                                      .draw = analyzer::openmp::draw_constructs},
                         .findings = analyzer::openmp::find_faults}},
            .shim = &kOpenMpShim};
}

}  // namespace sepia::features
