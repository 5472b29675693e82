#include "features/processes/processes_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "analyzer/query/device_time.h"
#include "analyzer/render/numbers.h"
#include "analyzer/reports/columns.h"
#include "features/processes/process_list.h"

namespace sepia::features {
namespace {

using analyzer::Column;
using analyzer::kNone;
using analyzer::Section;
using analyzer::Style;
using analyzer::Table;
using analyzer::Value;

constexpr uint64_t kProcessRows = 10;
constexpr uint64_t kProgramRows = 10;
constexpr uint64_t kTreeRows = 30;

// By ArgumentState.
constexpr const char* kArgumentWords[] = {"missed",       "stored",       "left out",
                                          "other user's", "beyond limit", "none"};

ArgumentState state_of(const ListedProcess& process) {
    const ArgumentState state = process.programs.back().arguments;
    return state <= ArgumentState::none ? state : ArgumentState::missed;
}

uint64_t length_of(const ListedProcess& process) {
    return process.life ? process.life->to - process.life->from : 0;
}

double seconds_of(uint64_t microseconds) {
    return static_cast<double>(microseconds) / 1e6;
}

// With what must be known in order to read it rightly.
std::string shown_command(const ListedProcess& process) {
    const ListedProgram& last = process.programs.back();
    std::string text = last.command;
    if (state_of(process) == ArgumentState::missed && process.life) text += " [?]";
    if (process.has(Program::is_fork)) text += " [fork]";
    const auto heaviest = std::ranges::max_element(
        process.programs, {}, [](const ListedProgram& program) { return program.amount.weight; });
    if (heaviest->amount.weight > 2 * last.amount.weight && heaviest->amount.samples > 2)
        text += fmt::format(" [after:{}]", heaviest->name);
    return text;
}

class ProcessTables {
public:
    ProcessTables(const ProcessList& list, const analyzer::Request& request, bool has_ranks)
        : all_(list.processes),
          series_(list.profile.series.front()),
          request_(request),
          has_ranks_(has_ranks),
          is_cpu_time_(series_.unit == analyzer::Unit::nanoseconds &&
                       series_.time == analyzer::TimeKind::cpu && !analyzer::is_device_time(series_.event)) {
        for (uint32_t index = 0; index < all_.size(); ++index) {
            if (all_[index].is_selected) selected_.push_back(index);
        }
    }

    Section heaviest(analyzer::Order order) const {
        std::vector<uint32_t> indices = selected_;
        std::ranges::stable_sort(indices, std::greater{}, [&](uint32_t index) {
            const ListedProcess& process = all_[index];
            return std::pair((order == analyzer::Order::self ? process.own : process.total).weight,
                             length_of(process));
        });
        const size_t shown = std::min<uint64_t>(indices.size(), request_.row_limit(kProcessRows));
        Table table{.columns = weight_columns()};
        table.columns.insert(
            table.columns.end(),
            {analyzer::weight_column(series_, "total", order == analyzer::Order::total ? "Total" : ""),
             {"start_seconds"},
             {"elapsed_seconds", "Elapsed", Style::seconds},
             {"rank", has_ranks_ ? "Rank" : ""},
             {"pid", "PID"},
             {"parent_pid"},
             {"program"},
             {"command"},
             {"arguments"},
             {"earlier_programs"},
             {"forked"},
             {"began_earlier"},
             {"ran_on"},
             {"", "Command", Style::command}});
        for (const uint32_t index : std::span(indices).first(shown))
            table.rows.push_back(row_of(all_[index]));
        return section("The heaviest processes", std::move(table), indices.size() - shown, "processes");
    }

    Section by_program() const {
        struct Sum {
            analyzer::Amount amount;
            uint64_t processes = 0;
            std::optional<uint64_t> elapsed;
        };
        std::map<std::string, Sum> sums;
        for (const uint32_t index : selected_) {
            const ListedProcess& process = all_[index];
            std::set<std::string_view> counted_names;
            for (auto program = process.programs.begin(); program != process.programs.end(); ++program) {
                Sum& sum = sums[program->name];
                sum.amount += program->amount;
                sum.processes += counted_names.insert(program->name).second ? 1 : 0;
                if (!process.life) continue;
                const uint64_t end =
                    program + 1 == process.programs.end() ? process.life->to : program[1].start;
                sum.elapsed = sum.elapsed.value_or(0) + end - std::min(end, program->start);
            }
        }
        std::vector<std::pair<std::string, Sum>> rows(sums.begin(), sums.end());
        std::ranges::stable_sort(rows, std::greater{},
                                 [](const auto& row) { return row.second.amount.weight; });
        const size_t shown = std::min<uint64_t>(rows.size(), request_.row_limit(kProgramRows));
        Table table{"commands", weight_columns()};
        table.columns.insert(table.columns.end(), {{"elapsed_seconds", "Elapsed", Style::seconds},
                                                   {"processes", "Processes", Style::count},
                                                   {"program"},
                                                   {"command", "Program"}});
        for (const auto& [name, sum] : std::span(rows).first(shown)) {
            std::vector<Value> cells = weight_cells(sum.amount);
            cells.insert(cells.end(), {sum.elapsed ? Value(seconds_of(*sum.elapsed)) : Value(), sum.processes,
                                       name, name});
            table.rows.push_back({std::move(cells)});
        }
        return section("By program", std::move(table), rows.size() - shown, "programs");
    }

    // For text. The other formats have each row's parent.
    Section tree() const {
        if (request_.format != analyzer::Format::text ||
            std::ranges::all_of(all_, [](const ListedProcess& process) { return process.parent == kNone; }))
            return {};
        // One that only waited may be the slow one too. A parent ranks with its highest descendant.
        std::vector<uint64_t> ranks(all_.size());
        for (size_t index = all_.size(); index-- > 0;) {
            const ListedProcess& process = all_[index];
            const uint64_t waited =
                is_cpu_time_ && !process.has(Program::began_earlier) ? length_of(process) : 0;
            if (process.is_selected)
                ranks[index] = std::max({ranks[index], process.total.weight + 1, waited * kMicrosecond});
            if (process.parent != kNone)
                ranks[process.parent] = std::max(ranks[process.parent], ranks[index]);
        }
        std::vector<uint32_t> indices;
        for (uint32_t index = 0; index < all_.size(); ++index) {
            if (ranks[index] != 0) indices.push_back(index);
        }
        std::ranges::stable_sort(indices, std::greater{}, [&ranks](uint32_t index) { return ranks[index]; });
        const size_t shown = std::min<uint64_t>(indices.size(), request_.row_limit(kTreeRows));
        std::map<uint32_t, std::vector<uint32_t>> children;
        for (const uint32_t index : std::span(indices).first(shown))
            children[all_[index].parent].push_back(index);

        const Style style = analyzer::weight_column(series_, "", "").style;
        Table table{"",
                    {{"", "Total", style},
                     {"", "Self", style},
                     {"start_seconds", "Start", Style::seconds},
                     {"elapsed_seconds", "Elapsed", Style::seconds},
                     {"pid"},
                     {"rank", has_ranks_ ? "Rank" : ""},
                     {.title = "Command", .style = Style::command, .tree = true}}};
        std::vector<std::pair<uint32_t, uint32_t>> pending;  // With their depths.
        const auto add_children = [&](uint32_t parent, uint32_t depth) {
            std::vector<uint32_t>& below = children[parent];
            std::ranges::stable_sort(below, std::greater{},
                                     [this](uint32_t index) { return all_[index].total.weight; });
            for (auto child = below.rbegin(); child != below.rend(); ++child)
                pending.emplace_back(*child, depth);
        };
        for (add_children(kNone, 0); !pending.empty();) {
            const auto [index, depth] = pending.back();
            pending.pop_back();
            const ListedProcess& process = all_[index];
            table.rows.push_back(
                {{analyzer::weight_value(series_, process.total.weight),
                  analyzer::weight_value(series_, process.own.weight), start_cell(process),
                  elapsed_cell(process), uint64_t{process.pid}, rank_cell(process), shown_command(process)},
                 depth});
            add_children(index, depth + 1);
        }
        return section("The tree: children below their parents", std::move(table), indices.size() - shown,
                       "processes");
    }

private:
    static Value start_cell(const ListedProcess& process) {
        return process.life ? Value(seconds_of(process.life->from)) : Value();
    }

    static Value elapsed_cell(const ListedProcess& process) {
        return process.life ? Value(seconds_of(length_of(process))) : Value();
    }

    static Value rank_cell(const ListedProcess& process) {
        return process.rank ? Value(uint64_t{*process.rank}) : Value();
    }

    static Section section(const char* title, Table table, size_t left_out, const char* noun) {
        Section made{.title = title, .table = std::move(table)};
        if (left_out != 0) {
            made.notes.push_back({fmt::format("Left out: {} of the lighter {}. --limit 0 shows all.",
                                              analyzer::format_count(left_out), noun)});
        }
        return made;
    }

    // cpu_seconds is null under any other weight, which then is self_seconds, self_count or self_bytes alone.
    std::vector<Column> weight_columns() const {
        std::vector<Column> columns;
        analyzer::add_weight_columns(series_, "self", "Share", columns);
        if (is_cpu_time_) columns.back().title = "CPU";
        columns.insert(columns.end(), {{"cpu_seconds"}, {"samples"}});
        return columns;
    }

    std::vector<Value> weight_cells(analyzer::Amount amount) const {
        std::vector<Value> cells;
        analyzer::add_weight_cells(series_, amount.weight, cells);
        cells.insert(cells.end(),
                     {is_cpu_time_ ? Value(to_seconds(amount.weight)) : Value(), amount.samples});
        return cells;
    }

    analyzer::Row row_of(const ListedProcess& process) const {
        std::vector<std::string> earlier;
        for (const ListedProgram& program : std::span(process.programs).first(process.programs.size() - 1))
            earlier.push_back(program.name);
        const auto flag = [&](Program::Flag which) {
            return process.life ? Value(process.has(which)) : Value();
        };
        std::vector<Value> cells = weight_cells(process.own);
        cells.insert(cells.end(),
                     {analyzer::weight_value(series_, process.total.weight), start_cell(process),
                      elapsed_cell(process), rank_cell(process), uint64_t{process.pid},
                      process.parent_pid == 0 ? Value() : Value(uint64_t{process.parent_pid}),
                      process.programs.back().name, process.programs.back().command,
                      kArgumentWords[static_cast<size_t>(state_of(process))], earlier, flag(Program::is_fork),
                      flag(Program::began_earlier), flag(Program::ran_on), shown_command(process)});
        return {std::move(cells)};
    }

    const std::vector<ListedProcess>& all_;
    const analyzer::Series& series_;
    const analyzer::Request& request_;
    const bool has_ranks_;
    const bool is_cpu_time_;
    std::vector<uint32_t> selected_;
};

Notes gaps_in(const ProcessList& list) {
    Notes notes;
    const auto add = [&](auto applies, const char* sentence) {
        const auto count = std::ranges::count_if(list.processes, [&](const ListedProcess& process) {
            return process.is_selected && applies(process);
        });
        const std::string noun = analyzer::format_count(count) + (count == 1 ? " process" : " processes");
        if (count != 0) notes.push_back({fmt::format(fmt::runtime(sentence), noun)});
    };
    const auto in_state = [](ArgumentState state) {
        return [state](const ListedProcess& process) { return process.life && state_of(process) == state; };
    };
    add([](const ListedProcess& process) { return !process.life; },
        "Only the name and the samples are known of {}. The result is of an older Sepia, imported or "
        "unfinished, "
        "or such a process was too short-lived to be seen.");
    add(in_state(ArgumentState::missed),
        "The arguments of {} could not be read in time, or were not recorded. Text marks that with [?].");
    add(in_state(ArgumentState::left_out), "--no-arguments left out the arguments of {}.");
    add(in_state(ArgumentState::other_users),
        "The arguments of {} of other users were not stored. 'collect --all-arguments' stores them.");
    add(in_state(ArgumentState::beyond_limit), "There was no room left for the arguments of {}.");
    add(
        [](const ListedProcess& process) {
            return process.has(Program::began_earlier) || process.has(Program::ran_on);
        },
        "The times of {} are cut off by the start or the end of the collection.");
    add([](const ListedProcess& process) { return process.has(Program::was_polled); },
        "The backend found its {} by polling, so a time may be off by up to 0.1 s, and short-lived ones may "
        "be "
        "missing.");
    const analyzer::Series& series = list.profile.series.front();
    if (series.event.measures_cpu_time && !series.event.kernel)
        notes.push_back({"CPU time is that of user space alone, since the kernel was not sampled."});
    return notes;
}

}  // namespace

analyzer::Report processes_report(const analyzer::Parts& parts, const analyzer::Request& request,
                                  const analyzer::Ordering& ordering) {
    if (!request.query.keys.empty())
        throw Error(
            "'report processes' takes no --group-by. For that, run: sepia report hotspots --group-by "
            "process");
    const ProcessList list = list_processes(parts, request.query);
    const ProcessTables tables(list, request, parts.has_ranks());
    Section overview = analyzer::heading("Processes", parts, list.profile);
    overview.facts.push_back(
        {"processes",
         static_cast<uint64_t>(std::ranges::count(list.processes, true, &ListedProcess::is_selected)),
         "Processes"});
    return {"processes",
            {std::move(overview),
             tables.heaviest(ordering.order),
             tables.by_program(),
             tables.tree(),
             {.notes = gaps_in(list)}}};
}

bool has_several_processes(const analyzer::Parts& parts) {
    std::set<uint32_t> pids;
    parts.for_each([&pids](const result::Part& part) {
        if (pids.size() > 1) return;
        for (const result::Process& process : part.processes) pids.insert(process.pid);
    });
    return pids.size() > 1;
}

}  // namespace sepia::features
