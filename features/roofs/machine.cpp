#include "features/roofs/machine.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/os/files.h"
#include "common/pmu/cpu.h"
#include "common/text/split.h"

namespace sepia::features::roofs {
namespace {

constexpr size_t kCacheLevels = 3;
constexpr size_t kMostCpus = 8192;

// Its cgroup's folder and those above it, each of which may have a limit. In a container of cgroup v1, the
// controller's root is the container's own.
std::vector<std::string> cgroup_folders(const char* v1_controller) {
    std::vector<std::string> folders{"/sys/fs/cgroup", fmt::format("/sys/fs/cgroup/{}", v1_controller)};
    const std::string listed = os::read_file("/proc/self/cgroup").value_or("");
    for (const std::string_view line : text::lines(listed)) {
        if (!line.starts_with("0::/")) continue;
        for (std::string_view path = line.substr(3); path.size() > 1; path = path.substr(0, path.rfind('/')))
            folders.push_back(fmt::format("/sys/fs/cgroup{}", path));
    }
    return folders;
}

size_t cpus_of_quota() {
    size_t most = kMostCpus;
    for (const std::string& folder : cgroup_folders("cpu")) {
        const std::string both = os::read_file(folder + "/cpu.max").value_or("");
        const std::vector<std::string_view> words = text::words(both);
        const bool is_v2 = words.size() == 2;
        const auto quota =
            is_v2 ? text::parse_integer<int64_t>(words[0]) : os::read_number(folder + "/cpu.cfs_quota_us");
        const auto period =
            is_v2 ? text::parse_integer<int64_t>(words[1]) : os::read_number(folder + "/cpu.cfs_period_us");
        if (quota > 0 && period > 0)
            most = std::clamp<size_t>(quota.value_or(0) / period.value_or(1), 1, most);
    }
    return most;
}

// Each core's first thread comes before any second one.
bool is_second_thread(int cpu) {
    const auto first =
        os::read_number(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
    return first.value_or(cpu) != cpu;
}

}  // namespace

std::vector<int> usable_cpus() {
    std::vector<cpu_set_t> mask(kMostCpus / CPU_SETSIZE);
    const size_t bytes = mask.size() * sizeof(cpu_set_t);
    if (::sched_getaffinity(0, bytes, mask.data()) != 0) return {};
    std::set<std::tuple<bool, int64_t, int>> ranked;
    for (const int cpu : pmu::online_cpus()) {
        if (!CPU_ISSET_S(cpu, bytes, mask.data())) continue;
        const auto speed =
            os::read_number(fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/cpuinfo_max_freq", cpu));
        ranked.emplace(is_second_thread(cpu), -speed.value_or(0), cpu);
    }
    std::vector<int> cpus;
    cpus.reserve(ranked.size());
    for (const auto& entry : ranked) cpus.push_back(std::get<int>(entry));
    cpus.resize(std::min(cpus.size(), cpus_of_quota()));
    return cpus;
}

// The kernel's Documentation/ABI/testing/sysfs-devices-system-cpu.
std::vector<uint64_t> cache_capacities(std::span<const int> cpus, const std::string& sysfs) {
    std::vector<uint64_t> capacities(kCacheLevels);
    std::set<std::pair<int64_t, std::string>> seen;
    for (const int cpu : cpus) {
        const std::string folder = fmt::format("{}/cpu{}/cache/", sysfs, cpu);
        for (const std::string& index : os::list_directory(folder)) {
            const std::string cache = folder + index;
            const int64_t level = os::read_number(cache + "/level").value_or(0);
            if (level < 1 || level > int64_t{kCacheLevels} ||
                os::read_file(cache + "/type").value_or("").starts_with("Instruction"))
                continue;
            if (!seen.emplace(level, os::read_file(cache + "/shared_cpu_list").value_or(cache)).second)
                continue;
            const std::string size = os::read_file(cache + "/size").value_or("");
            std::string_view rest = size;
            capacities[level - 1] += text::parse_integer<uint64_t>(text::take_until(rest, 'K')).value_or(0)
                                     << 10;
        }
    }
    return capacities;
}

uint64_t spare_memory() {
    uint64_t room = 0;
    const std::string figures = os::read_file("/proc/meminfo").value_or("");
    for (const std::string_view line : text::lines(figures)) {
        const std::vector<std::string_view> words = text::words(line);
        if (words.size() > 1 && words[0] == "MemAvailable:")
            room = text::parse_integer<uint64_t>(words[1]).value_or(0) << 10;
    }
    for (const std::string& folder : cgroup_folders("memory")) {
        for (const char* file : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
            if (const auto limit = os::read_number(folder + file)) room = std::min<uint64_t>(room, *limit);
        }
    }
    return room / 4;
}

}  // namespace sepia::features::roofs
