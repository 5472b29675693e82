#include "features/processes/process_list.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "analyzer/query/sample_walk.h"
#include "common/result/feature_table.h"

namespace sepia::features {
namespace {

using analyzer::kNone;

// Thirty years. Sums of such times cannot overflow, whatever a file claims.
constexpr uint64_t kLatestMicrosecond = 1'000'000'000'000'000;

uint64_t start_of(const ListedProcess& process) {
    return process.life ? process.life->from : 0;
}

class ProcessLister {
public:
    explicit ProcessLister(const analyzer::Parts& parts) : parts_(parts) {}

    void begin(const result::Part& part) {
        part_ = &part;
        by_pid_.clear();
        uint32_t current = kNone;
        for (const Program& row : result::read_rows<Program>(part)) {
            if ((row.flags & Program::follows_exec) == 0 || current == kNone) {
                current = process_for(row);
                by_pid_[row.pid].push_back(current);
            }
            add_program(row, processes_[current]);
        }
        for (auto& [pid, indices] : by_pid_)
            std::ranges::stable_sort(indices, {},
                                     [this](uint32_t index) { return start_of(processes_[index]); });
    }

    void add(const analyzer::WalkedSample& sample) {
        const result::Process& sampled = part_->processes[part_->threads[sample.row.thread].process];
        std::vector<uint32_t>& indices = by_pid_[sampled.pid];
        if (indices.empty()) indices.push_back(process_without_life(sampled));
        // An id may be used again, and a process may run several programs.
        const uint64_t time = sample.row.microseconds;
        const auto later =
            std::ranges::upper_bound(indices.begin() + 1, indices.end(), time, {},
                                     [this](uint32_t index) { return start_of(processes_[index]); });
        ListedProcess& process = processes_[later[-1]];
        // A poll has missed its exec.
        if (process.has(Program::was_polled) && process.has(Program::is_fork) &&
            !process.programs.back().name.starts_with(sampled.name)) {
            process.flags &= ~Program::is_fork;
            process.programs = {program_without_life(sampled, start_of(process))};
            process.programs.back().amount = process.own;
        }
        if (!process.life && process.programs.back().name != sampled.name)
            process.programs.push_back(program_without_life(sampled, time));
        const auto next = std::ranges::upper_bound(process.programs.begin() + 1, process.programs.end(), time,
                                                   {}, &ListedProgram::start);
        next[-1].amount += {sample.weight, 1};
        process.own += {sample.weight, 1};
    }

    std::vector<ListedProcess> finish() { return std::move(processes_); }

private:
    using Identity = std::tuple<std::string, std::optional<uint32_t>, uint32_t>;

    Identity identity(uint32_t pid) const { return {part_->run.host, part_->run.rank, pid}; }

    // Within the range of --since and --until.
    uint64_t from_origin(uint64_t microseconds) const {
        const Nanoseconds time =
            part_->run.start_realtime + std::min(microseconds, kLatestMicrosecond) * kMicrosecond;
        return parts_.since_origin(std::min(time, parts_.range().until)) / kMicrosecond;
    }

    uint32_t new_process(uint32_t pid) {
        processes_.push_back({.host = part_->run.host, .rank = part_->run.rank, .pid = pid});
        return latest_[identity(pid)] = processes_.size() - 1;
    }

    // One that ran on from an earlier part is the same process.
    uint32_t process_for(const Program& row) {
        const auto known = latest_.find(identity(row.pid));
        if ((row.flags & Program::began_earlier) != 0 && known != latest_.end() &&
            processes_[known->second].has(Program::ran_on) &&
            processes_[known->second].parent_pid == row.parent_pid)
            return known->second;
        const uint32_t index = new_process(row.pid);
        processes_[index].parent_pid = row.parent_pid;
        processes_[index].life = {from_origin(row.start_microseconds), 0};
        processes_[index].flags = row.flags;
        return index;
    }

    void add_program(const Program& row, ListedProcess& process) const {
        process.flags = (process.flags & Program::began_earlier) | (row.flags & ~Program::began_earlier);
        const uint64_t end = std::min(row.start_microseconds, kLatestMicrosecond) +
                             std::min(row.microseconds, kLatestMicrosecond);
        process.life->to = std::max(process.life->from, from_origin(end));
        const bool is_hidden = parts_.hides_arguments() && row.arguments != ArgumentState::none;
        const ArgumentState state = is_hidden ? ArgumentState::left_out : row.arguments;
        const std::string& name = part_->labels[row.name].value;
        const std::string& command = state == ArgumentState::stored ? part_->labels[row.command].value : name;
        if (process.programs.empty() || (row.flags & Program::follows_exec) != 0) {
            process.programs.push_back({name, command, state, from_origin(row.start_microseconds)});
        } else {
            ListedProgram& last = process.programs.back();
            last = {name, command, state, last.start, last.amount};
        }
    }

    ListedProgram program_without_life(const result::Process& sampled, uint64_t start) const {
        return {sampled.name, sampled.name,
                parts_.hides_arguments() ? ArgumentState::left_out : ArgumentState::missed, start};
    }

    uint32_t process_without_life(const result::Process& sampled) {
        const auto known = latest_.find(identity(sampled.pid));
        if (known != latest_.end() && !processes_[known->second].life) return known->second;
        const uint32_t index = new_process(sampled.pid);
        processes_[index].programs.push_back(program_without_life(sampled, 0));
        return index;
    }

    const analyzer::Parts& parts_;
    const result::Part* part_ = nullptr;
    std::vector<ListedProcess> processes_;
    std::map<Identity, uint32_t> latest_;
    std::unordered_map<uint32_t, std::vector<uint32_t>> by_pid_;  // Of this part, in order of their starts.
};

// The parent is whichever process had that id when the child began. Returns the indices, parents first.
std::vector<uint32_t> find_parents(std::vector<ListedProcess>& processes) {
    using Key = std::tuple<std::string_view, std::optional<uint32_t>, uint32_t, uint64_t>;
    std::map<Key, uint32_t> by_start;
    for (uint32_t index = 0; index < processes.size(); ++index) {
        const ListedProcess& process = processes[index];
        by_start[{process.host, process.rank, process.pid, start_of(process)}] = index;
    }
    for (ListedProcess& child : processes) {
        const auto next = by_start.upper_bound({child.host, child.rank, child.parent_pid, start_of(child)});
        if (child.parent_pid == 0 || next == by_start.begin()) continue;
        const ListedProcess& found = processes[std::prev(next)->second];
        if (found.pid == child.parent_pid && found.host == child.host && found.rank == child.rank &&
            (!found.life || found.life->to >= start_of(child)))
            child.parent = std::prev(next)->second;
    }

    enum class Mark : uint8_t { unseen, on_path, placed };
    std::vector<Mark> marks(processes.size());
    std::vector<uint32_t> order;
    for (uint32_t first = 0; first < processes.size(); ++first) {
        std::vector<uint32_t> path;
        uint32_t next = first;
        for (; next != kNone && marks[next] == Mark::unseen; next = processes[next].parent) {
            marks[next] = Mark::on_path;
            path.push_back(next);
        }
        if (next != kNone && marks[next] == Mark::on_path) processes[path.back()].parent = kNone;  // A cycle.
        for (const uint32_t index : path) marks[index] = Mark::placed;
        order.insert(order.end(), path.rbegin(), path.rend());
    }
    return order;
}

std::vector<ListedProcess> as_forest(std::vector<ListedProcess> processes) {
    std::ranges::stable_sort(processes, {}, [](const ListedProcess& process) {
        return std::pair(start_of(process), process.pid);
    });
    std::vector<uint32_t> new_index(processes.size());
    std::vector<ListedProcess> forest;
    for (const uint32_t index : find_parents(processes)) {
        new_index[index] = forest.size();
        ListedProcess& process = forest.emplace_back(std::move(processes[index]));
        if (process.parent != kNone) process.parent = new_index[process.parent];
    }
    for (auto process = forest.rbegin(); process != forest.rend(); ++process) {
        process->total += process->own;
        if (process->parent != kNone) forest[process->parent].total += process->total;
    }
    return forest;
}

}  // namespace

ProcessList list_processes(const analyzer::Parts& parts, const analyzer::Query& query) {
    ProcessLister lister(parts);
    ProcessList list;
    list.profile =
        walk_samples(parts, query,
                     {.begin_part = [&](const result::Part& part) { lister.begin(part); },
                      .sample = [&](const analyzer::WalkedSample& sample) { lister.add(sample); }});
    list.processes = as_forest(lister.finish());
    for (ListedProcess& process : list.processes) {
        const auto& life = process.life;
        // --since and --until leave nothing of a life outside them.
        const bool is_in_range = life && life->from < query.time.to && life->to >= query.time.from &&
                                 (life->to > life->from || parts.range().is_everything());
        process.is_selected = process.own.samples != 0 || (query.filters.empty() && is_in_range);
    }
    return list;
}

}  // namespace sepia::features
