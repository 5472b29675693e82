#include "features/roofs/roofs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/pmu/cpu.h"
#include "features/roofs/machine.h"
#include "features/roofs/trials.h"

namespace sepia::features {
namespace {

using result::Roof;

// Raise it with each change to how roofs are measured.
constexpr int kMethod = 1;

// One home directory may serve many machines, so it holds all that the figures depend on.
std::string key_of(const std::vector<Roof>& planned, std::span<const int> cpus) {
    const pmu::Cpu cpu = pmu::this_cpu();
    std::string facts = fmt::format("{} {} {}", cpu.model, cpu.name, cpu.count);
    for (const int number : cpus) facts += fmt::format(" {}", number);
    for (const Roof& roof : planned) facts += fmt::format(" {}:{}", roof.vector_bits, roof.capacity);
    return fmt::format("roofs-{}-{:016x}", kMethod, std::hash<std::string>{}(facts));
}

// An entry is each roof's rate and working set.
using Figures = std::vector<uint64_t>;

bool recall(const cache::Cache& cache, const std::string& key, std::vector<Roof>& roofs) {
    const auto entry = cache.find(key);
    Figures figures(2 * roofs.size());
    if (!entry || entry->bytes.size() != std::span(figures).size_bytes()) return false;
    std::memcpy(figures.data(), entry->bytes.data(), entry->bytes.size());
    for (size_t index = 0; index < roofs.size(); ++index) {
        roofs[index].per_second = figures[2 * index];
        roofs[index].working_set = figures[2 * index + 1];
    }
    return true;
}

void remember(const cache::Cache& cache, const std::string& key, const std::vector<Roof>& roofs) {
    if (roofs.empty() || std::ranges::any_of(roofs, &Roof::was_busy)) return;
    Figures figures;
    for (const Roof& roof : roofs) figures.insert(figures.end(), {roof.per_second, roof.working_set});
    cache.store(key, {reinterpret_cast<const char*>(figures.data()), std::span(figures).size_bytes()});
}

}  // namespace

std::vector<Roof> machine_roofs(const cache::Cache& cache, const std::function<void()>& announce) {
    const std::vector<int> usable = roofs::usable_cpus();
    std::vector<Roof> all;
    bool has_announced = false;
    const auto add_team = [&](std::span<const int> cpus) {
        std::vector<Roof> team =
            roofs::plan_roofs(cpus.size(), roofs::cache_capacities(cpus), roofs::spare_memory());
        const std::string key = key_of(team, cpus);
        if (!recall(cache, key, team)) {
            if (!std::exchange(has_announced, true)) announce();
            team = roofs::measure_roofs(std::move(team), cpus);
            remember(cache, key, team);
        }
        all.insert(all.end(), team.begin(), team.end());
    };
    if (!usable.empty()) add_team(std::span(usable).first(1));
    if (usable.size() > 1) add_team(usable);
    return all;
}

}  // namespace sepia::features
