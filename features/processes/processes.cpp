#include "features/processes/processes.h"

#include "features/processes/process_ledger.h"
#include "features/processes/processes_report.h"

namespace sepia::features {

Feature processes() {
    return {
        .ledger = collector::open_ledger<ProcessLedger>,
        .reports = {
            {.name = "processes",
             .purpose = "Each process with its arguments and times, and the totals by program",
             .make = processes_report,
             .browsing = {.title = "Processes", .applies = has_several_processes, .follows_weight = true}}}};
}

}  // namespace sepia::features
