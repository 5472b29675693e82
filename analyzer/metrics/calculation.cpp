#include "analyzer/metrics/calculation.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace sepia::analyzer {

using pmu::kNotMeasured;
using pmu::Symbol;
using pmu::SymbolId;

Calculation::Calculation(const pmu::Model& model, const Inputs& inputs, const std::vector<Tally>& tallies)
    : model_(model),
      inputs_(inputs),
      tallies_(tallies),
      counts_(tallies.size()),
      states_(model.symbols.size()) {
    vary(0);
}

unsigned Calculation::variations() const {
    constexpr unsigned kMost = 64;
    const auto varying = static_cast<unsigned>(
        std::count_if(tallies_.begin(), tallies_.end(), [](const Tally& tally) { return tally.error > 0; }));
    return varying == 0 ? 0 : std::min(std::bit_ceil(varying + 1), kMost);
}

void Calculation::vary(unsigned variation) {
    // The signs are a row of a Hadamard matrix, whose first column is left out.
    const unsigned columns = std::max(variations(), 2U) - 1;
    unsigned varying = 0;
    for (size_t event = 0; event < tallies_.size(); ++event) {
        const Tally& tally = tallies_[event];
        counts_[event] = tally.count.value_or(kNotMeasured);
        if (variation == 0 || !tally.count || tally.error <= 0) continue;
        const bool down = std::popcount((variation - 1) & (varying++ % columns + 1)) % 2 != 0;
        counts_[event] = std::max(0.0, *tally.count + (down ? -tally.error : tally.error));
    }
    for (State& state : states_) state.value.reset();
}

std::optional<size_t> Calculation::counted_in(const std::vector<size_t>& events, uint32_t group) const {
    for (const size_t event : events) {
        if (inputs_.groups[event] == group && tallies_[event].count) return event;
    }
    return std::nullopt;
}

std::optional<uint32_t> Calculation::common_group(const std::set<SymbolId>& symbols) const {
    std::optional<uint32_t> best;
    double best_share = 0;
    if (symbols.size() < 2) return best;
    for (const size_t candidate : inputs_.events_of[*symbols.begin()]) {
        const uint32_t group = inputs_.groups[candidate];
        const bool has_all = std::all_of(symbols.begin(), symbols.end(), [&](SymbolId symbol) {
            return counted_in(inputs_.events_of[symbol], group).has_value();
        });
        if (!has_all || tallies_[candidate].share <= best_share) continue;
        best = group;
        best_share = tallies_[candidate].share;
    }
    return best;
}

double Calculation::against_cycles(const std::vector<size_t>& events) const {
    struct Mean {
        double sum = 0;
        double weight = 0;
        double value() const { return weight > 0 ? sum / weight : kNotMeasured; }
    };
    const auto add = [this](Mean& mean, size_t event) {
        if (!tallies_[event].count) return;
        mean.sum += tallies_[event].share * counts_[event];
        mean.weight += tallies_[event].share;
    };
    Mean count;
    Mean own_cycles;
    Mean all_cycles;
    bool anchored = true;
    for (const size_t event : events) {
        add(count, event);
        const auto cycles = counted_in(inputs_.cycles, inputs_.groups[event]);
        if (cycles && tallies_[event].count) add(own_cycles, *cycles);
        anchored = anchored && (cycles || !tallies_[event].count);
    }
    for (const size_t event : inputs_.cycles) add(all_cycles, event);
    if (!anchored || own_cycles.sum <= 0) return count.value();
    return count.value() * (all_cycles.value() / own_cycles.value());
}

double Calculation::event_value(SymbolId id, std::optional<uint32_t> group, Trace* trace) {
    const std::vector<size_t>& events = inputs_.events_of[id];
    if (const auto event = group ? counted_in(events, *group) : std::nullopt) {
        if (trace != nullptr) trace->sources.events.insert(*event);
        return counts_[*event];
    }
    if (const double count = against_cycles(events); !std::isnan(count)) {
        if (trace == nullptr) return count;
        trace->counted.insert(id);
        for (const size_t event : events) {
            if (tallies_[event].count) trace->sources.events.insert(event);
        }
        return count;
    }

    // What is missing is this event, and not those that might have stood in for it.
    const std::set<SymbolId> missing = trace != nullptr ? trace->sources.missing : std::set<SymbolId>{};
    const double stand_in = model_.symbols[id].formula.evaluate(
        [&](SymbolId input) { return symbol_value(input, group, trace); });
    if (trace != nullptr && std::isnan(stand_in)) {
        trace->sources.missing = missing;
        trace->sources.missing.insert(id);
    }
    return stand_in;
}

double Calculation::symbol_value(SymbolId id, std::optional<uint32_t> group, Trace* trace) {
    const Symbol& symbol = model_.symbols[id];
    if (symbol.kind == Symbol::Kind::event) return event_value(id, group, trace);
    if (symbol.kind == Symbol::Kind::metric) {
        const double other = value(id);
        if (trace == nullptr) return other;
        const Sources& theirs = sources(id);
        trace->sources.events.insert(theirs.events.begin(), theirs.events.end());
        trace->sources.missing.insert(theirs.missing.begin(), theirs.missing.end());
        trace->sources.constants.insert(theirs.constants.begin(), theirs.constants.end());
        return other;
    }
    if (!symbol.formula.empty())
        return symbol.formula.evaluate([&](SymbolId input) { return symbol_value(input, group, trace); });

    const bool is_constant = symbol.kind == Symbol::Kind::constant;
    const double known = is_constant ? inputs_.constants[static_cast<size_t>(symbol.constant)] : kNotMeasured;
    if (trace != nullptr && is_constant) trace->sources.constants.insert(symbol.constant);
    if (trace != nullptr && std::isnan(known)) trace->sources.missing.insert(id);
    return known;
}

double Calculation::value(SymbolId metric) {
    State& state = states_[metric];
    if (state.value) return *state.value;
    const auto evaluate = [&](Trace* trace) {
        return model_.symbols[metric].formula.evaluate(
            [&](SymbolId input) { return symbol_value(input, state.group, trace); });
    };
    if (std::exchange(state.traced, true)) return *(state.value = evaluate(nullptr));

    Trace trace{state.sources, {}};
    state.value = evaluate(&trace);
    if (state.sources.missing.empty()) state.group = common_group(trace.counted);
    if (state.group) {
        state.sources = {};
        state.value = evaluate(&trace);
    }
    return *state.value;
}

double Calculation::value(const pmu::Formula& formula) {
    return formula.evaluate([this](SymbolId input) { return symbol_value(input, std::nullopt, nullptr); });
}

}  // namespace sepia::analyzer
