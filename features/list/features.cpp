#include "features/list/features.h"

#include <string_view>

#include "features/advice/advice.h"
#include "features/branches/branches.h"
#include "features/counting/counting.h"
#include "features/energy/energy.h"
#include "features/gpu/gpu.h"
#include "features/heap/heap.h"
#include "features/latency/latency.h"
#include "features/mpi/collect/mpi_trace.h"
#include "features/mpi/report/mpi_reports.h"
#include "features/openmp/openmp.h"
#include "features/processes/processes.h"
#include "features/processor_trace/processor_trace.h"
#include "features/roofline/roofline.h"
#include "features/spin/spin.h"
#include "features/starvation/starvation.h"
#include "features/tasks/tasks.h"
#include "features/waits/waits.h"

namespace sepia::features {

std::vector<Feature> all() {
    // clang-format off
    return {
        branches(),
        counting(),
        energy(),
        gpu(),
        heap(),
        latency(),
        mpi_reports(),
        mpi_trace(),
        openmp(),
        processes(),
        processor_trace(),
        roofline_report(),
        spin(),
        starvation(),
        tasks(),
        waits(),
        advice(),  // The last of the page's tabs.
    };
    // clang-format on
}

std::vector<collector::OpenLedger> ledgers_of(const collector::Analysis& analysis,
                                              const std::vector<Feature>& features,
                                              const collector::Plan& plan) {
    std::vector<collector::OpenLedger> ledgers;
    for (const Feature& feature : features) {
        const bool applies =
            feature.shim != nullptr
                ? std::ranges::count(plan.shims, feature.shim) != 0
                : !feature.analysis || std::string_view(feature.analysis->name) == analysis.name;
        if (applies && feature.ledger != nullptr) ledgers.push_back(feature.ledger);
    }
    return ledgers;
}

}  // namespace sepia::features
