#include "analyzer/branch_records/sums.h"

#include <algorithm>
#include <map>

#include "analyzer/branch_records/stored_records.h"
#include "analyzer/query/frames.h"
#include "analyzer/query/selection.h"
#include "common/containers/flat_map.h"
#include "common/result/feature_table.h"

namespace sepia::analyzer::branch_records {
namespace {

constexpr uint64_t kLongestBlockBytes = 64 << 10;

Query with_filters(Query query, bool on_code) {
    std::erase_if(query.filters,
                  [on_code](const Filter& filter) { return is_code_key(filter.key) != on_code; });
    if (on_code) query.time = {};
    return query;
}

// All of the kernel's code that could not be placed shares one location.
bool has_address(const result::Part& part, const result::Location& location) {
    return location.address != 0 || part.modules[location.module].kind != result::ModuleKind::kernel ||
           part.functions[location.function].size != 0;
}

template <class Key>
std::pair<uint32_t, bool> number(std::map<Key, uint32_t>& ids, Key key) {
    const auto [entry, is_new] = ids.try_emplace(std::move(key), ids.size());
    return {entry->second, is_new};
}

class Adder {
public:
    Adder(const Parts& parts, const Query& query)
        : parts_(parts), of_samples_(with_filters(query, false)), of_code_(with_filters(query, true)) {}

    void add(const result::Part& part) {
        const std::vector<result::BranchStep> stored = result::read_rows<result::BranchStep>(part);
        if (stored.empty() || part.threads.empty()) return;
        learn_steps(part, stored);
        Selection selection(part, of_samples_);
        const std::vector<bool> is_other_event = other_events(part);
        result::LabelId last_event = kNone;
        for_each_record(part, steps_.size(), [&](const result::BranchSample& sample, Entries entries) {
            if (sample.event != last_event) sums_.events.insert(part.labels[sample.event].value);
            last_event = sample.event;
            const Nanoseconds time = part.run.start_realtime + sample.microseconds * kMicrosecond;
            if (is_other_event[sample.event] || !parts_.range().holds(time)) return;
            if (selection.accepts({.microseconds = parts_.since_origin(time) / kMicrosecond,
                                   .thread = sample.thread,
                                   .cpu = sample.cpu,
                                   .callers = sample.callers,
                                   .leaf = sample.leaf,
                                   .labels = sample.labels}))
                add_entries(entries);
        });
        for (size_t id = 0; id < stored.size(); ++id) add_step(stored[id], steps_[id]);
    }

    Sums take() { return std::move(sums_); }

private:
    using Entries = std::span<const result::BranchEntry>;

    struct Step {
        uint32_t branch = kNone;  // None where an end is hidden.
        uint32_t to = kNone;
        bool follows_gap = false;
        bool ends_path = false;
        uint64_t count = 0;
        // Most branches are reached from one place, which saves a search.
        uint32_t last_start = kNone;
        uint32_t last_block = kNone;
    };

    // By label.
    std::vector<bool> other_events(const result::Part& part) const {
        const std::string& wanted = of_samples_.event;
        const auto is_wanted = [&wanted](const result::Label& label) {
            return label.key == "branch_event" &&
                   (wanted == label.value || wanted.ends_with("/" + label.value));
        };
        std::vector<bool> is_other(part.labels.size());
        if (std::ranges::none_of(part.labels, is_wanted)) return is_other;
        for (size_t id = 0; id < is_other.size(); ++id) is_other[id] = !is_wanted(part.labels[id]);
        return is_other;
    }

    void learn_steps(const result::Part& part, std::span<const result::BranchStep> stored) {
        Selection selection(part, of_code_);
        std::vector<uint32_t> places(part.locations.size() + 1, kNone);
        const auto place_of = [&](uint32_t end) {
            if (end != 0 && places[end] == kNone && has_address(part, part.locations[end - 1]))
                places[end] = add_place(part, part.locations[end - 1], selection.accepts({.leaf = end - 1}));
            return places[end];
        };
        steps_.clear();
        for (const result::BranchStep& row : stored) {
            const uint32_t from = place_of(row.from);
            Step& step =
                steps_.emplace_back(Step{.to = place_of(row.to), .follows_gap = row.follows_gap != 0});
            if (from == kNone || step.to == kNone) continue;
            step.branch = branch_ids_.find_or_make(pair_key(from, step.to), [&] {
                sums_.branches.push_back({from, step.to});
                return static_cast<uint32_t>(sums_.branches.size() - 1);
            });
            const Place& source = sums_.places[from];
            const Place& target = sums_.places[step.to];
            step.ends_path = source.host != target.host || target.address <= source.address;
        }
    }

    uint32_t add_place(const result::Part& part, const result::Location& location, bool is_selected) {
        const result::Module& row = part.modules[location.module];
        const std::string identity = module_identity(row);
        const auto [module, is_new_module] = number(module_ids_, identity);
        if (is_new_module) sums_.modules.push_back({row, identity, part.path, location.module});
        const FunctionKey key = function_key(part, location.function);
        const auto [host, is_new_host] = number(host_ids_, key);
        const result::Function& function = part.functions[location.function];
        if (is_new_host) sums_.hosts.push_back({key, function.name, function.named});
        // With its function, as a JIT uses an address again.
        const auto [id, is_new] = number(place_ids_, {host, location.address});
        if (!is_new) return id;

        result::SourceFrame frame{.function = location.function};
        for (auto source = location.source; source != result::kNoSourceFrame; source = frame.inlined_at) {
            frame = part.source_frames[source];
            if (of_code_.inlined) break;
        }
        sums_.places.push_back({module, location.address, host, part.functions[frame.function].name,
                                part.files[frame.file].path, frame.line, is_selected});
        return id;
    }

    void add_entries(Entries entries) {
        ++sums_.samples;
        uint32_t start = kNone;
        bool is_in_path = false;
        uint32_t path = kNone;
        uint32_t length = 0;
        Cycles path_cycles;
        for (const result::BranchEntry entry : entries) {
            Step& step = steps_[entry.step];
            ++step.count;
            const bool is_joined = start != kNone && step.branch != kNone && !step.follows_gap;
            const uint32_t block = is_joined ? block_of(start, step) : kNone;
            start = step.to;
            if (block == kNone) {
                sums_.disjoint += is_joined ? 1 : 0;
                is_in_path = false;
            } else {
                const bool is_timed = entry.cycles != 0 && entry.cycles != result::kSaturatedCycles;
                const Cycles cycles = is_timed ? Cycles{1, entry.cycles} : Cycles{};
                ++sums_.blocks[block].count;
                sums_.blocks[block].cycles += cycles;
                path_cycles += cycles;
                ++length;
                if (is_in_path) path = path_of(path, block);
            }
            if (!step.ends_path) continue;
            if (is_in_path) {
                Path& whole = sums_.paths[path];
                ++whole.count;
                whole.weight += static_cast<double>(entries.size() - 1) / (entries.size() - length);
                if (path_cycles.timed == length) whole.cycles += {1, path_cycles.sum};
            }
            is_in_path = true;
            path = kNone;
            length = 0;
            path_cycles = {};
        }
    }

    uint32_t block_of(uint32_t start, Step& step) {
        if (step.last_start == start) return step.last_block;
        step.last_start = start;
        return step.last_block = block_ids_.find_or_make(pair_key(start, step.branch), [&] {
            const Place& first = sums_.places[start];
            const Place& last = sums_.places[sums_.branches[step.branch].from];
            if (first.module != last.module || last.address - first.address > kLongestBlockBytes ||
                (first.host != last.host && sums_.hosts[first.host].is_named &&
                 sums_.hosts[last.host].is_named))
                return kNone;
            sums_.blocks.push_back({start, step.branch});
            return static_cast<uint32_t>(sums_.blocks.size() - 1);
        });
    }

    uint32_t path_of(uint32_t before, uint32_t block) {
        return path_ids_.find_or_make(pair_key(before, block), [&] {
            sums_.paths.push_back({before, block});
            return static_cast<uint32_t>(sums_.paths.size() - 1);
        });
    }

    void add_step(const result::BranchStep& row, const Step& step) {
        if (step.branch == kNone) {
            sums_.hidden += step.count;
            return;
        }
        if (step.follows_gap) sums_.after_gaps += step.count;
        Branch& branch = sums_.branches[step.branch];
        branch.count += step.count;
        if (row.outcome == result::BranchOutcome::predicted) branch.predictions += {step.count, 0};
        if (row.outcome == result::BranchOutcome::mispredicted)
            branch.predictions += {step.count, step.count};
    }

    const Parts& parts_;
    const Query of_samples_;
    const Query of_code_;
    Sums sums_;
    std::map<std::string, uint32_t> module_ids_;
    std::map<FunctionKey, uint32_t> host_ids_;
    std::map<std::pair<uint32_t, uint64_t>, uint32_t> place_ids_;
    FlatMap<uint32_t> branch_ids_;
    FlatMap<uint32_t> block_ids_;
    FlatMap<uint32_t> path_ids_;
    std::vector<Step> steps_;  // Of the part at hand.
};

}  // namespace

Sums add_up(const Parts& parts, const Query& query) {
    Adder adder(parts, query);
    parts.for_each([&adder](const result::Part& part) { adder.add(part); });
    return adder.take();
}

}  // namespace sepia::analyzer::branch_records
