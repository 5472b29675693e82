#include "common/pmu/metric_groups.h"

#include <algorithm>
#include <map>

#include "common/os/files.h"
#include "common/pmu/core_events.h"
#include "common/pmu/model.h"

namespace sepia::pmu {
namespace {

class InputFinder {
public:
    InputFinder(const Catalog& catalog, const CorePmu& core, unsigned threads_per_core)
        : catalog_(catalog),
          core_(core),
          model_(load_model(catalog.events_of(core))),
          threads_(threads_per_core) {
        index_of("cycles");
    }

    const Model& model() const { return model_; }
    const std::vector<Event>& events() const { return events_; }
    uint64_t sample_after(size_t event) const { return sample_after_[event]; }

    // Those of its own formula: the metrics that it builds on have their own turn.
    std::optional<Group> inputs_of(const Metric& metric) {
        inputs_.emplace();
        visit(model_.symbols[metric.symbol].formula);
        return inputs_;
    }

private:
    // With no event known, a formula asks for all that it could need on this machine.
    double visit(const Formula& formula) {
        return formula.evaluate([this](SymbolId id) {
            const Symbol& symbol = model_.symbols[id];
            if (symbol.kind == Symbol::Kind::metric) return kNotMeasured;
            if (!symbol.formula.empty()) return visit(symbol.formula);
            if (symbol.kind == Symbol::Kind::event) need(symbol.name);
            if (symbol.kind != Symbol::Kind::constant) return kNotMeasured;
            if (symbol.constant == Constant::smt_on) return threads_ > 1 ? 1.0 : 0.0;
            return symbol.constant == Constant::threads_per_core ? threads_ : kNotMeasured;
        });
    }

    void need(const std::string& name) {
        const auto index = index_of(name);
        if (!index) inputs_.reset();
        if (index && inputs_) inputs_->push_back(*index);
    }

    std::optional<size_t> index_of(const std::string& name) {
        const auto [entry, added] = indexes_.try_emplace(name);
        const auto definition = catalog_.events_of(core_).find(parse_event_spec(name).name);
        if (!added || !definition) return entry->second;
        auto event = catalog_.resolve_on(core_, name);
        if (!event || !event->registers || event->registers->any_thread || event->kernel_required)
            return std::nullopt;
        events_.push_back(std::move(*event));
        sample_after_.push_back(definition->sample_after);
        return entry->second = events_.size() - 1;
    }

    const Catalog& catalog_;
    const CorePmu& core_;
    const Model model_;
    const unsigned threads_;
    std::vector<Event> events_;
    std::vector<uint64_t> sample_after_;
    std::map<std::string, std::optional<size_t>> indexes_;
    std::optional<Group> inputs_;
};

// Level 1 as a whole comes first, then each metric by its rank.
std::vector<Group> wanted_together(InputFinder& finder, unsigned depth) {
    std::multimap<unsigned, Group> ranked;
    Group level_one;
    for (const Metric& metric : finder.model().metrics) {
        if (metric.level > depth || (metric.level == 0 && (!metric.built_in || !metric.instead_of.empty())))
            continue;
        const auto inputs = finder.inputs_of(metric);
        if (!inputs || inputs->empty()) continue;
        if (metric.level == 1) level_one.insert(level_one.end(), inputs->begin(), inputs->end());
        ranked.emplace(metric.level == 0 ? 5 : 2 * metric.level, *inputs);
    }
    std::vector<Group> wanted;
    if (!level_one.empty()) wanted.push_back(level_one);
    for (const auto& [rank, inputs] : ranked) wanted.push_back(inputs);
    return wanted;
}

// Empty without the slots counter or PERF_METRICS, which hypervisors hide.
std::vector<GroupedEvent> totals_group(const Catalog& catalog, const CorePmu& core, Counters counters) {
    const std::string listed = catalog.machine().pmu_directory + "/" + core.name;
    if (os::exists(listed) && !os::exists(listed + "/events/topdown-retiring")) return {};
    std::vector<GroupedEvent> group;
    for (const std::string& name : catalog.events_of(core).builtin().totals()) {
        if (auto event = catalog.resolve_on(core, name)) group.push_back({std::move(*event), 0});
    }
    std::vector<const Event*> members;
    members.reserve(group.size());
    for (const GroupedEvent& member : group) members.push_back(&member.event);
    return fit_together(members, counters) ? group : std::vector<GroupedEvent>{};
}

}  // namespace

std::vector<std::vector<GroupedEvent>> metric_groups(const Catalog& catalog, const CorePmu& core,
                                                     const MetricNeeds& needs) {
    InputFinder finder(catalog, core, needs.threads_per_core);
    std::vector<std::vector<GroupedEvent>> groups;
    if (finder.events().empty()) return groups;
    const std::vector<Group> wanted = wanted_together(finder, needs.depth);
    for (const Group& members : make_groups(finder.events(), 0, wanted, needs.counters)) {
        // Level 1 decides the bottleneck and rests on differences, so its groups take more samples.
        const bool decides = finder.model().has_tree() && !wanted.empty() &&
                             std::find_first_of(members.begin() + 1, members.end(), wanted[0].begin(),
                                                wanted[0].end()) != members.end();
        std::vector<GroupedEvent>& group = groups.emplace_back();
        for (const size_t member : members) {
            const uint64_t sample_after = finder.sample_after(member) / (decides ? 4 : 1);
            group.push_back({finder.events()[member], std::max<uint64_t>(sample_after, 1)});
        }
    }
    if (auto totals = totals_group(catalog, core, needs.counters); !totals.empty())
        groups.push_back(std::move(totals));
    return groups;
}

}  // namespace sepia::pmu
