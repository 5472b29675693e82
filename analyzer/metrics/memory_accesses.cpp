#include "analyzer/metrics/memory_accesses.h"

#include <algorithm>

#include "analyzer/query/frames.h"
#include "analyzer/query/selection.h"

namespace sepia::analyzer {
namespace {

using Visitor = std::function<void(const result::Sample&, const pmu::DataSource&)>;

// Returns whether the part has any, selected or not. IBS also samples operations that touch no memory.
bool for_each_access(const Parts& parts, const result::Part& part, const Query& query, const Visitor& visit) {
    Selection selection(part, query);
    bool found = false;
    parts.for_each_chunk(part, [&](std::span<const result::Sample> samples) {
        for (const result::Sample& sample : samples) {
            const pmu::DataSource source = pmu::decode_data_source(sample.data_source);
            if (!source.load && !source.store && sample.data_address == 0) continue;
            found = true;
            if (selection.accepts(sample)) visit(sample, source);
        }
    });
    return found;
}

FrameId innermost_frame(Frames& frames, result::LocationId location) {
    Chain chain = frames.chain_of(location);
    while (frames.rest_of(chain).frame != kNone) chain = frames.rest_of(chain);
    return chain.frame;
}

const std::string* variable_of(const result::Part& part, const result::Sample& sample) {
    for (result::LabelId label = sample.labels; label != result::kNoLabel; label = part.labels[label].outer) {
        if (part.labels[label].key == "variable") return &part.labels[label].value;
    }
    return nullptr;
}

void add_part(const Parts& parts, const result::Part& part, const Query& query, AccessesByData& data) {
    using LineKey = std::pair<result::ProcessId, uint64_t>;
    const auto line_of = [&](const result::Sample& sample) {
        return LineKey{part.threads[sample.thread].process, sample.data_address & ~(kCacheLineBytes - 1)};
    };

    // Only the lines that moved between cores are kept, which takes a second pass.
    std::map<LineKey, ContendedLine> lines;
    data.has_memory_samples |= for_each_access(parts, part, query, [&](auto& sample, auto& source) {
        data.total.add(sample, source);
        if (const std::string* variable = variable_of(part, sample))
            data.variables[*variable].add(sample, source);
        if (source.modified_elsewhere && sample.data_address != 0) ++lines[line_of(sample)].transfers;
    });
    if (lines.empty()) return;
    for_each_access(parts, part, query, [&](auto& sample, auto& source) {
        const auto found = lines.find(line_of(sample));
        if (found == lines.end()) return;
        ContendedLine& line = found->second;
        line.sums.add(sample, source);
        line.threads.insert(sample.thread);
        line.threads_by_offset[sample.data_address % kCacheLineBytes].insert(sample.thread);
        line.functions.insert(part.functions[part.locations[sample.leaf].function].name);
        if (const std::string* variable = variable_of(part, sample)) line.variables.insert(*variable);
    });
    for (auto& [key, line] : lines) {
        line.pid = part.processes[key.first].pid;
        line.address = key.second;
        if (line.threads.size() > 1) data.contended.push_back(std::move(line));
    }
}

}  // namespace

void AccessSums::add(const result::Sample& sample, const pmu::DataSource& source) {
    ++samples;
    if (source.store) ++store_samples;
    if (!source.load) return;
    const auto weight = static_cast<double>(sample.period);
    ++load_samples;
    loads += weight;
    if (sample.latency != 0) timed_loads += weight;
    latency += weight * sample.latency;
    from_level[static_cast<size_t>(source.level)] += weight;
    if (source.modified_elsewhere) modified_elsewhere += weight;
    if (source.tlb_miss) tlb_misses += weight;
}

bool ContendedLine::is_false_sharing() const {
    return std::all_of(threads_by_offset.begin(), threads_by_offset.end(),
                       [](const auto& entry) { return entry.second.size() == 1; });
}

AccessesByCode accesses_by_code(const Parts& parts, const Query& query) {
    AccessesByCode code{.profile = {.query = query}};
    Frames frames(code.profile);
    parts.for_each([&](const result::Part& part) {
        frames.begin(part);
        for_each_access(parts, part, query, [&](auto& sample, auto& source) {
            const FrameId group = frames.group_frame(sample.thread, sample.cpu, sample.labels);
            const FrameId frame = query.has_code_key() ? innermost_frame(frames, sample.leaf) : group;
            code.rows[{group, frame}].add(sample, source);
        });
    });
    frames.assign_labels();
    return code;
}

AccessesByData accesses_by_data(const Parts& parts, const Query& query) {
    AccessesByData data;
    parts.for_each([&](const result::Part& part) { add_part(parts, part, query, data); });
    std::stable_sort(
        data.contended.begin(), data.contended.end(),
        [](const ContendedLine& one, const ContendedLine& other) { return one.transfers > other.transfers; });
    return data;
}

}  // namespace sepia::analyzer
