#include "features/processor_trace/collecting/trace_pmu.h"

#include <bit>

#include "collector/backends/perf/attributes.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::collector::pt {
namespace {

// Every 2^3 ticks of the crystal clock, which is about a third of a microsecond.
constexpr unsigned kWantedMiniTimePeriod = 3;

std::string attribute(const std::string& name) {
    const std::string path = std::string("/sys/bus/event_source/devices/") + kPmu + "/" + name;
    return std::string(text::trim(os::read_file(path).value_or("")));
}

uint32_t number_in(std::string_view text, int base = 10) {
    return text::parse_integer<uint32_t>(text, base).value_or(0);
}

uint32_t capability(const std::string& name) {
    return number_in(attribute("caps/" + name), 16);
}

uint64_t config_here() {
    // A return that has a packet of its own has a time too.
    uint64_t config = kTimePackets | kPlainReturns;
    if (capability("psb_cyc") != 0) config |= kCyclePackets;
    const uint32_t periods = capability("mtc_periods") >> kWantedMiniTimePeriod;
    if (capability("mtc") != 0 && periods != 0) {
        config |= kMiniTimePackets | static_cast<uint64_t>(kWantedMiniTimePeriod + std::countr_zero(periods))
                                         << kMiniTimePeriodShift;
    }
    return config;
}

}  // namespace

perf_event_attr TracePmu::attributes() const {
    perf_event_attr attributes = perf::idle_attributes();
    attributes.type = type;
    attributes.config = trace.config;
    attributes.exclude_hv = 1;
    // Between two tasks that inherited it, the kernel hands the event over as it runs, and announces nothing.
    attributes.context_switch = 1;
    return attributes;
}

TracePmu find_trace_pmu() {
    const uint32_t type = number_in(attribute("type"));
    if (type == 0) {
        throw Error(
            "cannot trace: this machine has no Intel PT. It takes an Intel CPU from Broadwell on, and "
            "virtual "
            "machines seldom pass it on. These work here:\n"
            "  collect roofline -- COMMAND                     exact calls and loop trips of the hot "
            "functions\n"
            "  collect hotspots --region FUNCTION -- COMMAND   where one function spends its time\n"
            "  sepia import perf.data                          a trace of 'perf record -e intel_pt//u' "
            "elsewhere");
    }
    const std::string ratio = attribute("tsc_art_ratio");
    std::string_view crystal = ratio;
    const std::string_view tsc = text::take_until(crystal, ':');
    return {.type = type,
            .filters = capability("ip_filtering") != 0 ? number_in(attribute("nr_addr_filters")) : 0,
            .trace = {.cpu = pmu::this_cpu_model(),
                      .config = config_here(),
                      .tsc_ticks = number_in(tsc),
                      .crystal_ticks = number_in(crystal),
                      .nominal_ratio = static_cast<uint8_t>(number_in(attribute("max_nonturbo_ratio")))}};
}

}  // namespace sepia::collector::pt
