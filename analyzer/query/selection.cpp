#include "analyzer/query/selection.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "common/os/error.h"

namespace sepia::analyzer {
namespace {

using Names = std::vector<std::string>;

bool filters_on(const Query& query, Key key) {
    return std::any_of(query.filters.begin(), query.filters.end(),
                       [key](const Filter& filter) { return filter.key == key; });
}

// C++ names hold `*` and `[`, so the very name counts.
bool matches(const Filter& filter, const std::string& name) {
    return name == filter.pattern || ::fnmatch(filter.pattern.c_str(), name.c_str(), 0) == 0;
}

// The filters on `key` that match any of a thing's names.
FilterBits match(const Query& query, Key key, const Names& names) {
    FilterBits bits = 0;
    for (size_t index = 0; index < query.filters.size(); ++index) {
        const Filter& filter = query.filters[index];
        const auto is_match = [&filter](const std::string& name) { return matches(filter, name); };
        if (filter.key == key && std::any_of(names.begin(), names.end(), is_match))
            bits |= FilterBits{1} << index;
    }
    return bits;
}

template <class Row, class NamesOf>
std::vector<FilterBits> match_rows(const Query& query, Key key, const std::vector<Row>& rows,
                                   NamesOf names_of) {
    std::vector<FilterBits> bits(rows.size());
    if (!filters_on(query, key)) return bits;
    for (size_t id = 0; id < rows.size(); ++id) bits[id] = match(query, key, names_of(rows[id]));
    return bits;
}

// "/src/a.c", "src/a.c" and "a.c".
Names path_endings(const std::string& path, const std::string& suffix = "") {
    if (path.empty()) return {};
    Names names{path + suffix};
    for (size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
        names.push_back(path.substr(slash + 1) + suffix);
    }
    return names;
}

Names function_names(const result::Function& function) {
    return {function.name, function.full_name};
}

FilterBits match_thread(const Query& query, const result::Thread& thread, const result::Process& process) {
    return match(query, Key::thread, {thread.name, std::to_string(thread.tid)}) |
           match(query, Key::thread_name, {thread.name}) |
           match(query, Key::process, {process.name, std::to_string(process.pid)}) |
           match(query, Key::cgroup, {process.cgroup});
}

// A filter matches any value that a set of labels has under its name. A set with none is matched by kNoTask
// or kNoValue alone, so that task=* means any task.
std::vector<FilterBits> match_labels(const Query& query, const std::vector<result::Label>& labels) {
    std::vector<FilterBits> bits(labels.size());
    for (size_t index = 0; index < query.filters.size(); ++index) {
        const Filter& filter = query.filters[index];
        if (filter.key != Key::task && filter.key != Key::label) continue;
        const std::string name = filter.key == Key::task ? "task" : filter.label;
        const bool wants_none = filter.pattern == (filter.key == Key::task ? kNoTask : kNoValue);
        std::vector<bool> found(labels.size());
        for (result::LabelId id = 0; id < labels.size(); ++id) {
            const auto& [key, value, outer] = labels[id];
            found[id] = id != result::kNoLabel &&
                        (found[outer] || (names_label(name, key) && (wants_none || matches(filter, value))));
            if (found[id] != wants_none) bits[id] |= FilterBits{1} << index;
        }
    }
    return bits;
}

bool are_alternatives(const Filter& one, const Filter& other) {
    return one.key == other.key && names_label(one.label, other.label) && !one.negated && !other.negated;
}

}  // namespace

bool selects_rank(const Query& query, uint32_t rank) {
    std::optional<bool> is_wanted;
    for (const Filter& filter : query.filters) {
        if (filter.key != Key::rank) continue;
        const bool is_match = matches(filter, std::to_string(rank));
        if (filter.negated && is_match) return false;
        if (!filter.negated) is_wanted = is_match || is_wanted.value_or(false);
    }
    return is_wanted.value_or(true);
}

Selection::Selection(const result::Part& part, const Query& query)
    : query_(query), filters_cpu_(filters_on(query, Key::cpu)) {
    if (query.filters.empty()) return;
    if (query.filters.size() > kMostFilters) {
        throw Error(fmt::format("--filter can be given at most {} times. A glob can stand for many names.",
                                kMostFilters));
    }
    alternatives_.resize(query.filters.size());
    for (size_t index = 0; index < query.filters.size(); ++index) {
        size_t first = 0;
        while (first < index && !are_alternatives(query.filters[first], query.filters[index])) ++first;
        (query.filters[index].negated ? unwanted_ : alternatives_[first]) |= FilterBits{1} << index;
    }
    std::erase(alternatives_, 0);
    const FilterBits of_rank = part.run.rank ? match(query, Key::rank, {std::to_string(*part.run.rank)}) : 0;
    for (const result::Thread& thread : part.threads) {
        by_thread_.push_back(of_rank | match_thread(query, thread, part.processes[thread.process]));
    }
    if (filters_on(query, Key::task) || filters_on(query, Key::label))
        by_labels_ = match_labels(query, part.labels);
    match_code(part);
}

void Selection::match_code(const result::Part& part) {
    const auto functions = match_rows(query_, Key::function, part.functions, function_names);
    const auto on_stack = match_rows(query_, Key::stack, part.functions, function_names);
    const auto modules = match_rows(query_, Key::module, part.modules, [](const result::Module& module) {
        return Names{module.name, module.path};
    });
    const auto files = match_rows(query_, Key::source_file, part.files,
                                  [](const result::File& file) { return path_endings(file.path); });
    const auto lines =
        match_rows(query_, Key::source_line, part.source_frames, [&part](const result::SourceFrame& frame) {
            Names names = path_endings(part.files[frame.file].path, fmt::format(":{}", frame.line));
            if (frame.line != 0) names.push_back(std::to_string(frame.line));
            return names;
        });

    // For each source frame: the one that is shown for it, and what its chain of inlined calls matches.
    std::vector<result::SourceFrameId> shown(part.source_frames.size());
    std::vector<FilterBits> chains(part.source_frames.size());
    for (result::SourceFrameId id = 1; id < part.source_frames.size(); ++id) {
        const result::SourceFrame& frame = part.source_frames[id];
        shown[id] =
            query_.inlined || frame.inlined_at == result::kNoSourceFrame ? id : shown[frame.inlined_at];
        if (query_.inlined) chains[id] = on_stack[frame.function] | chains[frame.inlined_at];
    }

    // A frame matches what it replaces too.
    std::vector<FilterBits> stack_bits;
    for (const result::Location& location : part.locations) {
        const result::SourceFrameId source = shown[location.source];
        const result::SourceFrame& frame = part.source_frames[source];
        const bool has_source = source != result::kNoSourceFrame;
        const result::FunctionId function = has_source ? frame.function : location.function;
        stack_bits.push_back(on_stack[location.function] | chains[location.source] |
                             (location.replaced == 0 ? 0 : stack_bits[location.replaced - 1]));
        by_location_.push_back(functions[function] | modules[part.module_of(location, function)] |
                               files[frame.file] | lines[source]);
    }
    for (size_t id = by_location_.size(); id-- > 0;) {
        const uint32_t replaced = part.locations[id].replaced;
        by_location_[id] |= stack_bits[id] | (replaced == 0 ? 0 : by_location_[replaced - 1]);
    }
    if (filters_on(query_, Key::stack)) by_stack_.resize(part.stacks.size());
    for (result::StackId id = result::kStackRoots; id < by_stack_.size(); ++id)
        by_stack_[id] = by_stack_[part.stacks[id].caller] | stack_bits[part.stacks[id].location];

    // Filters also see the frames that --frames leaves out.
    auto leaf = by_location_.end() - static_cast<ptrdiff_t>(part.stored_stacks.size());
    for (const auto [callers, location] : part.stored_stacks)
        *leaf++ |= by_location_[location] | (by_stack_.empty() ? 0 : by_stack_[callers]);
}

bool Selection::passes_filters(const result::Sample& sample) {
    FilterBits bits = by_location_[sample.leaf] | by_thread_[sample.thread];
    if (!by_stack_.empty()) bits |= by_stack_[sample.callers];
    if (!by_labels_.empty()) bits |= by_labels_[sample.labels];
    if (filters_cpu_) {
        const auto [cpu, is_new] = by_cpu_.try_emplace(sample.cpu);
        if (is_new) cpu->second = match(query_, Key::cpu, {std::to_string(sample.cpu)});
        bits |= cpu->second;
    }
    matched_ |= bits;
    return (bits & unwanted_) == 0 && std::all_of(alternatives_.begin(), alternatives_.end(),
                                                  [bits](FilterBits wanted) { return (bits & wanted) != 0; });
}

}  // namespace sepia::analyzer
