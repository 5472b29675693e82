#include "features/branches/branches.h"

#include "analyzer/branch_records/stored_records.h"
#include "features/branches/branch_ledger.h"
#include "features/branches/exports/autofdo.h"
#include "features/branches/exports/bolt.h"
#include "features/branches/report/findings.h"
#include "features/branches/report/report.h"

namespace sepia::features {

Feature branches() {
    namespace records = analyzer::branch_records;
    return {.ledger = collector::open_ledger<BranchLedger>,
            .reports = {{.name = "branches",
                         .purpose = "Taken and mispredicted branches, hot paths, and loops' trip counts",
                         .make = records::branches_report,
                         .follows = "branches",
                         .joining = analyzer::Joining::after_overview,
                         .browsing = {.title = "Branches", .applies = records::has_records},
                         .findings = records::find_costly_branches}},
            .exports = {{.name = "bolt",
                         .purpose = "One module's profile, for llvm-bolt -data",
                         .write = records::write_bolt,
                         .may_refuse = true},
                        {.name = "autofdo",
                         .purpose = "One module's profile, for clang -fprofile-sample-use",
                         .write = records::write_autofdo,
                         .may_refuse = true}}};
}

}  // namespace sepia::features
