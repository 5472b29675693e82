#include "collector/backends/driver/troubles.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sepia::collector::driver {
namespace {

struct Trouble {
    uint32_t flag;
    Severity severity;
    const char* words;  // {} stands for the CPUs.
};

constexpr Trouble kTroubles[] = {
    {SEPIA_TROUBLE_REPROGRAMMED, Severity::warning,
     "Something else stopped or changed the counters of {} during the collection, so the figures from there "
     "are too low or wrong. Stop other tools that program the PMU, or use --backend perf."},
    {SEPIA_TROUBLE_UNPLANNED, Severity::warning,
     "Nothing was counted on {}, as all cores of that type were offline when the collection began. Run it "
     "again."},
    {SEPIA_TROUBLE_GUEST, Severity::warning,
     "A target ran a KVM guest on {}. The driver's counts include the guest's work, and its samples leave "
     "that out."},
    {SEPIA_TROUBLE_TSX_ABORTED, Severity::note,
     "TSX transactions were made to abort on {}, as this CPU's fourth counter works only then. Groups of "
     "three events avoid that."},
};

// Empty if there is none.
template <class Predicate>
std::string cpus_where(const std::vector<CpuReport>& reports, Predicate applies) {
    constexpr size_t kMostToList = 8;
    std::vector<uint32_t> cpus;
    for (const CpuReport& report : reports) {
        if (applies(report.page)) cpus.push_back(report.cpu);
    }
    if (cpus.empty()) return "";
    if (cpus.size() > kMostToList) return fmt::format("{} CPUs", cpus.size());
    return fmt::format("{} {}", cpus.size() == 1 ? "CPU" : "CPUs", fmt::join(cpus, ", "));
}

}  // namespace

Notes describe_troubles(const std::vector<CpuReport>& reports) {
    uint64_t revivals = 0, silent_samples = 0, guest_samples = 0;
    for (const CpuReport& report : reports) {
        revivals += report.page.revivals;
        silent_samples += report.page.silent_samples;
        guest_samples += report.page.guest_samples;
    }
    Notes notes;
    if (revivals != 0) {
        notes.push_back(warning(fmt::format(
            "The counters of {} went on counting but stopped interrupting, and the driver revived them {} "
            "time(s). That, and no full buffer, cost {} of the lost samples. Please report it with the "
            "output of "
            "check-driver, and try --backend perf.",
            cpus_where(reports, [](const auto& page) { return page.revivals != 0; }), revivals,
            silent_samples)));
    }
    if (guest_samples != 0)
        notes.emplace_back(
            fmt::format("{} sample(s) fell in a KVM guest, and were left out.", guest_samples));
    for (const Trouble& trouble : kTroubles) {
        const std::string cpus =
            cpus_where(reports, [&](const auto& page) { return (page.troubles & trouble.flag) != 0; });
        if (!cpus.empty())
            notes.emplace_back(fmt::format(fmt::runtime(trouble.words), cpus), trouble.severity);
    }
    return notes;
}

}  // namespace sepia::collector::driver
