#include "features/counting/count_tables.h"

#include <algorithm>

#include "features/counting/tally.h"

namespace sepia::counting {
namespace {

using result::NotCounted;

class TableMaker {
public:
    TableMaker(const Outcome& outcome, result::Part& part) : outcome_(outcome), part_(part) {
        for (result::LocationId id = 0; id < part.locations.size(); ++id)
            locations_.emplace(Place(part.locations[id].module, part.locations[id].address), id);
        if (outcome.left_out.empty()) return;
        result::for_each_sample_chunk(part, [&](std::span<const result::Sample> samples) {
            for (const result::Sample& sample : samples) {
                if (outcome.left_out.contains(part.processes[part.threads[sample.thread].process].name))
                    ran_untouched_.emplace(part.locations[sample.leaf].module,
                                           part.locations[sample.leaf].address);
            }
        });
    }

    CountTables make(const CountingPlan& plan) && {
        for (const PlannedModule& module : plan.modules) {
            for (const MovedRoutine& moved : module.routines) add(module, moved.layout);
        }
        for (size_t id = 0; id < targets_.size(); ++id)
            tables_.calls[id].callee = callee_at(*targets_[id].first, targets_[id].second);
        join_split_functions();
        for (const Refusal& refusal : plan.refusals)
            tables_.functions.push_back({refusal.location, refusal.reason});
        return std::move(tables_);
    }

private:
    using Place = std::pair<result::ModuleId, uint64_t>;

    result::FunctionId function_at(const PlannedModule& module, const Routine& routine, uint64_t address) {
        const Piece& piece = routine.pieces[routine.piece_of(address)];
        const auto near = locations_.lower_bound({module.id, piece.start});
        if (near != locations_.end() && near->first < Place(module.id, piece.end))
            return part_.locations[near->second].function;
        const symbols::Function& named = module.binary->function_at(address);
        const auto known = std::ranges::find_if(part_.functions, [&](const result::Function& function) {
            return function.module == module.id && function.start == named.start && function.size != 0;
        });
        if (known != part_.functions.end()) return known - part_.functions.begin();
        part_.functions.push_back({.module = module.id,
                                   .name = named.name,
                                   .full_name = named.full_name,
                                   .start = named.start,
                                   .size = named.size,
                                   .named = named.named});
        return part_.functions.size() - 1;
    }

    result::LocationId location_at(const PlannedModule& module, const Routine& routine, uint64_t address) {
        if (const auto known = locations_.find({module.id, address}); known != locations_.end())
            return known->second;
        part_.locations.push_back({module.id, address, function_at(module, routine, address)});
        return locations_[{module.id, address}] = part_.locations.size() - 1;
    }

    NotCounted reason_against(const PlannedModule& module, const Layout& layout, const Tally& counted) const {
        if (const auto missed = outcome_.missed.find(&module); missed != outcome_.missed.end())
            return missed->second;
        for (const Piece& piece : layout.routine.pieces) {
            if (ran_untouched_.lower_bound({module.id, piece.start}) !=
                ran_untouched_.lower_bound({module.id, piece.end}))
                return NotCounted::not_installed;
            if (std::any_of(outcome_.faults.lower_bound({&module, piece.start}),
                            outcome_.faults.lower_bound({&module, piece.end}),
                            [](const auto& fault) { return fault.second != 0; }))
                return NotCounted::raised_fault;
        }
        if (outcome_.counters[layout.strays] != 0) return NotCounted::unusual_flow;
        return counted.blocks.empty() ? NotCounted::never_ran : NotCounted::counted;
    }

    // A stub of the dynamic linker leads to the one counted function of its name, if there is just one.
    uint32_t callee_at(const PlannedModule& module, uint64_t address) const {
        if (const auto row = rows_by_start_.find({module.id, address}); row != rows_by_start_.end())
            return row->second + 1;
        if (!module.binary->file().in_plt(ElfAddress{address})) return 0;
        std::string name = module.binary->function_at(address).full_name;
        if (const size_t suffix = name.rfind("@plt"); suffix != std::string::npos) name.erase(suffix, 4);
        return rows_by_name_.count(name) == 1 ? rows_by_name_.find(name)->second + 1 : 0;
    }

    // GCC splits f into f and f.part.0, which reports show as one. Going on from the first is no second call.
    void join_split_functions() {
        const auto function_of = [&](uint32_t row) {
            return part_.locations[tables_.functions[row].location].function;
        };
        for (result::CountedCall& call : tables_.calls) {
            if (call.callee == 0 || !split_rows_.contains(call.callee - 1) ||
                split_rows_.contains(call.function) ||
                function_of(call.callee - 1) != function_of(call.function))
                continue;
            uint64_t& calls = tables_.functions[call.callee - 1].calls;
            calls -= std::min(calls, call.calls);
            call.callee = 0;
        }
    }

    bool was_sampled(const PlannedModule& module, const Routine& routine) const {
        return std::ranges::any_of(routine.pieces, [&](const Piece& piece) {
            return locations_.lower_bound({module.id, piece.start}) !=
                   locations_.lower_bound({module.id, piece.end});
        });
    }

    void add(const PlannedModule& module, const Layout& layout) {
        Tally counted = tally(layout, outcome_.counters);
        tables_.added_steps += counted.added_steps;
        const NotCounted reason = reason_against(module, layout, counted);
        if (reason == NotCounted::never_ran && !was_sampled(module, layout.routine)) return;
        const uint32_t first_function = tables_.functions.size();
        const uint32_t first_loop = tables_.loops.size();
        for (const Tally::Function& function : counted.functions) {
            if (reason == NotCounted::counted) {
                rows_by_start_[{module.id, function.start}] = tables_.functions.size();
                const symbols::SymbolCode code = module.binary->code_at(function.start);
                if (code.suffix.empty())
                    rows_by_name_.emplace(code.function->full_name, tables_.functions.size());
                if (code.suffix.find(".part.") != std::string_view::npos)
                    split_rows_.insert(tables_.functions.size());
            }
            tables_.functions.push_back({location_at(module, layout.routine, function.start), reason,
                                         reason == NotCounted::counted ? function.calls : 0});
        }
        if (reason != NotCounted::counted) return;
        for (auto& [row, test] : counted.loops) {
            row.function += first_function;
            row.outer += row.outer != 0 ? first_loop : 0;
            row.location = location_at(module, layout.routine, test);
            tables_.loops.push_back(row);
        }
        for (result::CountedBlock& row : counted.blocks) {
            row.function += first_function;
            row.loop += row.loop != 0 ? first_loop : 0;
            tables_.blocks.push_back(row);
        }
        for (auto& [row, target] : counted.calls) {
            row.function += first_function;
            tables_.calls.push_back(row);
            targets_.emplace_back(&module, target);
        }
    }

    const Outcome& outcome_;
    result::Part& part_;
    std::map<Place, result::LocationId> locations_;
    std::set<Place> ran_untouched_;  // Sampled in a process that the second run had to leave out.
    std::map<Place, uint32_t> rows_by_start_;
    std::set<uint32_t> split_rows_;
    std::multimap<std::string, uint32_t> rows_by_name_;
    std::vector<std::pair<const PlannedModule*, uint64_t>> targets_;  // By row of calls.
    CountTables tables_;
};

}  // namespace

CountTables make_tables(const CountingPlan& plan, const Outcome& outcome, result::Part& part) {
    return TableMaker(outcome, part).make(plan);
}

}  // namespace sepia::counting
