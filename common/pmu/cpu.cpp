#include "common/pmu/cpu.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "arch/cpu_identity.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::pmu {
namespace {

constexpr int kMostCpus = 1 << 16;

std::vector<int> read_cpu_list(const std::string& path) {
    return parse_cpu_list(os::read_file(path).value_or(""));
}

std::string cpu_file(int cpu, const char* name) {
    return fmt::format("/sys/devices/system/cpu/cpu{}/{}", cpu, name);
}

}  // namespace

std::vector<int> parse_cpu_list(std::string_view list) {
    std::vector<int> cpus;
    for (const std::string_view range : text::split(text::trim(list), ',')) {
        const auto ends = text::split(range, '-');
        const auto first = text::parse_integer<int>(ends.front());
        const auto last = text::parse_integer<int>(ends.back());
        if (ends.size() > 2 || !first || !last || *last >= kMostCpus) return {};
        for (int cpu = *first; cpu <= *last; ++cpu) cpus.push_back(cpu);
    }
    return cpus;
}

std::vector<int> online_cpus() {
    std::vector<int> cpus = read_cpu_list("/sys/devices/system/cpu/online");
    if (cpus.empty()) {
        cpus.resize(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)));
        std::iota(cpus.begin(), cpus.end(), 0);
    }
    return cpus;
}

double nominal_hertz(int cpu) {
    const auto kilohertz = os::read_number(cpu_file(cpu, "cpufreq/cpuinfo_max_freq"));
    if (kilohertz && *kilohertz > 0) return static_cast<double>(*kilohertz) * 1e3;

    const std::string cpuinfo = os::read_file("/proc/cpuinfo").value_or("");
    std::optional<int> described;
    for (const std::string_view line : text::lines(cpuinfo)) {
        const std::string_view value = text::trim(line.substr(line.find(':') + 1));
        if (line.starts_with("processor")) described = text::parse_integer<int>(value);
        if (line.starts_with("cpu MHz") && described == cpu) return text::parse_real(value).value_or(0) * 1e6;
    }
    return 0;
}

Cpu this_cpu() {
    const std::vector<int> online = online_cpus();
    // Hybrid CPUs number the cores that have two threads first.
    const auto siblings = read_cpu_list(cpu_file(online.front(), "topology/thread_siblings_list"));
    return {.model = this_cpu_model().text(),
            .name = std::string(text::trim(arch::cpu_brand())),
            .count = static_cast<unsigned>(online.size()),
            .threads_per_core = std::max<unsigned>(1, siblings.size())};
}

std::string CpuModel::text() const {
    return fmt::format("{}-{}-{:X}{}", vendor, family, model,
                       stepping ? fmt::format("-{:X}", *stepping) : "");
}

std::optional<CpuModel> parse_cpu_model(std::string_view typed) {
    const auto parts = text::split(text::trim(typed), '-');
    if (parts.size() < 3 || parts.size() > 4 || parts[0].empty()) return std::nullopt;
    const auto family = text::parse_integer<unsigned>(parts[1]);
    const auto model = text::parse_integer<uint8_t>(parts[2], 16);
    if (!family || !model) return std::nullopt;

    CpuModel cpu{std::string(parts[0]), *family, *model, std::nullopt};
    for (const char* vendor : {"GenuineIntel", "AuthenticAMD", "HygonGenuine"}) {
        if (text::lower_case(vendor) == text::lower_case(cpu.vendor)) cpu.vendor = vendor;
    }
    if (parts.size() == 4) {
        cpu.stepping = text::parse_integer<unsigned>(parts[3], 16);
        if (!cpu.stepping) return std::nullopt;
    }
    return cpu;
}

CpuModel this_cpu_model() {
    const arch::CpuIdentity cpu = arch::cpu_identity();
    return {std::string(text::trim(cpu.vendor)), cpu.family, cpu.model, cpu.stepping};
}

}  // namespace sepia::pmu
