#include "collector/energy/topology.h"

#include <fmt/format.h>

#include <set>

#include "common/os/files.h"
#include "common/pmu/cpu.h"

namespace sepia::collector::energy {

std::vector<std::vector<int>> cpus_by(Sharing sharing) {
    constexpr const char* kLists[] = {"package_cpus_list", "die_cpus_list", "core_cpus_list"};
    std::vector<std::vector<int>> groups;
    std::set<int> grouped;
    for (const int cpu : pmu::online_cpus()) {
        if (grouped.contains(cpu)) continue;
        const std::string path = fmt::format("/sys/devices/system/cpu/cpu{}/topology/{}", cpu,
                                             kLists[static_cast<size_t>(sharing)]);
        const std::vector<int>& group =
            groups.emplace_back(pmu::parse_cpu_list(os::read_file(path).value_or("")));
        if (group.empty()) return {};
        grouped.insert(group.begin(), group.end());
    }
    return groups;
}

}  // namespace sepia::collector::energy
