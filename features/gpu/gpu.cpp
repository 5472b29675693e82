#include "features/gpu/gpu.h"

#include "features/gpu/gpu_drawing.h"
#include "features/gpu/gpu_findings.h"
#include "features/gpu/gpu_report.h"
#include "features/gpu/offload_ledger.h"
#include "features/gpu/placed_calls.h"

namespace sepia::features {
namespace {

collector::Plan plan_gpu_offload(const collector::AnalysisOptions& options) {
    collector::Plan plan = plan_hotspots(options);
    plan.shims.push_back(&collector::gpu::kOpenclShim);
    return plan;
}

}  // namespace

Feature gpu() {
    using namespace analyzer::gpu;
    return {.analysis = {{kAnalysis, "go", "OpenCL kernels and transfers, and why the device was idle", false,
                          plan_gpu_offload}},
            .ledger = collector::open_ledger<collector::gpu::OffloadLedger>,
            .reports = {{.name = "gpu",
                         .purpose = "Time by kernel, bytes moved, the idle device and the waiting host",
                         .make = gpu_report,
                         .follows = kAnalysis,
                         .joining = analyzer::Joining::after_overview,
                         .browsing = {.title = "GPU", .applies = has_calls, .draw = draw_calls},
                         .findings = gpu_findings}},
            .shim = &collector::gpu::kOpenclShim};
}

}  // namespace sepia::features
