// powercap_gauge: through sysfs, which is root's alone unless an administrator has opened it.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>

#include "collector/energy/counters.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::collector::energy {
namespace {

std::string zone_name(const std::string& directory, const std::string& zone) {
    return std::string(text::trim(os::read_file(fmt::format("{}/{}/name", directory, zone)).value_or("")));
}

std::optional<Counter> open_zone(const std::string& zone) {
    const auto file = std::make_shared<os::Descriptor>(os::open_for_reading(zone + "/energy_uj"));
    const int64_t largest = os::read_number(zone + "/max_energy_range_uj").value_or(0);
    if (!*file || largest <= 0) return std::nullopt;
    return Counter{1, static_cast<uint64_t>(largest) + 1, [file] {
                       std::array<char, 32> digits{};
                       const ssize_t size = ::pread(file->get(), digits.data(), digits.size(), 0);
                       return text::parse_integer<uint64_t>(
                           text::trim({digits.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))}));
                   }};
}

}  // namespace

std::optional<Gauge> powercap_gauge(result::EnergyDomain domain, const std::string& directory) {
    // A package's zone is intel-rapl:N, on AMD too, and its parts are intel-rapl:N:M.
    const std::vector<std::string> zones = os::list_directory(directory);
    const auto find_part = [&](const std::string& package, std::string_view name) {
        const auto part = std::ranges::find_if(zones, [&](const std::string& zone) {
            return zone.starts_with(package + ":") && zone_name(directory, zone) == name;
        });
        return part == zones.end() ? package + ":none" : *part;
    };
    Gauge gauge{domain, result::EnergySource::powercap};
    for (const std::string& package : zones) {
        if (!package.starts_with("intel-rapl:") || !zone_name(directory, package).starts_with("package"))
            continue;
        const std::string zone = domain == result::EnergyDomain::package ? package
                                 : domain == result::EnergyDomain::dram  ? find_part(package, "dram")
                                                                         : find_part(package, "core");
        std::optional<Counter> counter = open_zone(fmt::format("{}/{}", directory, zone));
        if (!counter) return std::nullopt;
        gauge.counters.push_back(std::move(*counter));
    }
    return gauge.counters.empty() ? std::nullopt : std::optional(std::move(gauge));
}

}  // namespace sepia::collector::energy
