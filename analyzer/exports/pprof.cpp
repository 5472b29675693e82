#include "analyzer/exports/pprof.h"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "analyzer/query/frames.h"
#include "analyzer/query/sample_walk.h"
#include "analyzer/render/characters.h"
#include "analyzer/render/gzip.h"
#include "analyzer/render/weight_words.h"
#include "common/result/heap.h"

namespace sepia::analyzer {
namespace {

using protozero::pbf_writer;

// The fields of a Profile.
enum Field : uint8_t {
    kSampleType = 1,
    kSample,
    kMapping,
    kLocation,
    kFunction,
    kString,
    kStartTime = 9,
    kDuration,
    kPeriodType,
    kPeriod,
    kComment,
    kDefaultSampleType,
};

// A message of integers alone, from field 1 on.
void add_integers(pbf_writer& parent, protozero::pbf_tag_type field, std::initializer_list<uint64_t> values) {
    pbf_writer message(parent, field);
    protozero::pbf_tag_type next = 1;
    for (const uint64_t value : values) {
        if (value != 0) message.add_uint64(next, value);
        ++next;
    }
}

bool is_allocated(const result::Event& event) {
    return event.heap == result::HeapRole::allocated;
}

// Writes each string, mapping, function and location when it is first used: the order of fields is free.
class Encoder {
public:
    explicit Encoder(const Profile& profile) : profile_(profile) { string(""); }

    void begin_part(const result::Part& part) {
        part_ = &part;
        part_locations_.assign(part.locations.size(), 0);
        if (end_ == 0) command_ = part.run.command;
        start_ = std::min(start_, part.run.start_realtime);
        end_ = std::max(end_, part.run.start_realtime + part.run.elapsed);
    }

    void add(const WalkedSample& sample) {
        const result::Sample& row = sample.row;
        sums_[{row.thread, row.labels, row.event, row.callers, row.leaf}] +=
            {sample.weight, is_heap() ? row.blocks : row.count()};
    }

    bool is_heap() const { return profile_.series.front().unit == Unit::bytes; }

    void end_part() {
        if (mappings_.empty() && !sums_.empty()) map_program();
        for (const auto& [ids, amount] : sums_) add_sample(ids, amount);
        sums_.clear();
    }

    std::string finish() {
        const Series& series = profile_.series.front();
        is_heap() ? add_heap_types(series) : add_types(series);
        writer_.add_uint64(kStartTime, std::min(start_, end_));
        writer_.add_uint64(kDuration, end_ - std::min(start_, end_));
        std::vector<std::string> comments = {command_, selection_terms(profile_.query)};
        if (is_heap()) comments.push_back(weight_noun(series));
        for (const Note& note : profile_.warnings) comments.push_back(note.text);
        for (const std::string& comment : comments) {
            if (!comment.empty()) writer_.add_uint64(kComment, string(comment));
        }
        return gzip(bytes_);
    }

private:
    using SampleIds = std::array<uint32_t, 5>;  // Thread, labels, event, callers and leaf.

    void add_types(const Series& series) {
        const uint64_t type = string(weight_word(series));
        const uint64_t unit = string(series.unit == Unit::nanoseconds ? "nanoseconds" : "count");
        if (series.unit != Unit::samples)
            add_integers(writer_, kSampleType, {string("samples"), string("count")});
        add_integers(writer_, kSampleType, {type, unit});
        add_integers(writer_, kPeriodType, {type, unit});
        writer_.add_uint64(kPeriod,
                           series.unfiltered.weight / std::max<uint64_t>(series.unfiltered.samples, 1));
        writer_.add_uint64(kDefaultSampleType, type);
    }

    // As in Go's own heap profiles. What is in use is that at the peak or at the end.
    void add_heap_types(const Series& series) {
        for (const std::string prefix : {"alloc", "inuse"}) {
            add_integers(writer_, kSampleType, {string(prefix + "_objects"), string("count")});
            add_integers(writer_, kSampleType, {string(prefix + "_space"), string("bytes")});
        }
        add_integers(writer_, kPeriodType, {string("space"), string("bytes")});
        writer_.add_uint64(kPeriod, series.event.period);
        writer_.add_uint64(kDefaultSampleType,
                           string(is_allocated(series.event) ? "alloc_space" : "inuse_space"));
    }

    // Not while a nested message is open.
    uint64_t string(const std::string& text) {
        const auto [entry, is_new] = strings_.try_emplace(text, strings_.size());
        if (is_new) writer_.add_string(kString, printable(text));
        return entry->second;
    }

    // Addresses are already those of the ELF file, which a mapping of all memory tells pprof.
    uint64_t mapping(result::ModuleId id) {
        const result::Module& module = part_->modules[id];
        const auto [entry, is_new] = mappings_.try_emplace(module_identity(module), mappings_.size() + 1);
        if (is_new) {
            add_integers(
                writer_, kMapping,
                {entry->second, 0, UINT64_MAX, 0, string(module.path.empty() ? module.name : module.path),
                 string(module.build_id), 1, module.has_lines, module.has_lines, module.has_lines});
        }
        return entry->second;
    }

    // pprof takes the first mapping for the program's own. A process is named by the start of its file's
    // name.
    void map_program() {
        std::map<std::string, uint64_t> weights;
        for (const auto& [ids, amount] : sums_)
            weights[part_->processes[part_->threads[ids[0]].process].name] += amount.weight;
        const auto lighter = [](const auto& one, const auto& other) { return one.second < other.second; };
        const std::string& name = std::max_element(weights.begin(), weights.end(), lighter)->first;
        for (result::ModuleId id = 0; id < part_->modules.size() && mappings_.empty(); ++id) {
            if (part_->modules[id].name.starts_with(name)) mapping(id);
        }
    }

    uint64_t function(const result::Function& row, result::FileId file) {
        // Given the same system name, pprof would cut template arguments out of the name.
        const std::array<uint64_t, 4> fields = {
            string(row.name), row.full_name == row.name ? 0 : string(row.full_name),
            string(part_->files[file].path), file == row.file ? row.line : 0};
        const auto [entry, is_new] = functions_.try_emplace(fields, functions_.size() + 1);
        if (is_new)
            add_integers(writer_, kFunction, {entry->second, fields[0], fields[1], fields[2], fields[3]});
        return entry->second;
    }

    // `fields` is the mapping, the address, and then a function and a line for each frame from the innermost.
    uint64_t location(const std::vector<uint64_t>& fields) {
        const auto [entry, is_new] = locations_.try_emplace(fields, locations_.size() + 1);
        if (!is_new) return entry->second;
        pbf_writer message(writer_, kLocation);
        message.add_uint64(1, entry->second);
        message.add_uint64(2, fields[0]);
        message.add_uint64(3, fields[1]);
        for (size_t index = 2; index < fields.size(); index += 2)
            add_integers(message, 4, {fields[index], fields[index + 1]});
        return entry->second;
    }

    uint64_t code_location(result::LocationId id) {
        if (part_locations_[id] != 0) return part_locations_[id];
        const result::Location& place = part_->locations[id];
        std::vector<uint64_t> fields = {mapping(place.module), part_->is_script(id) ? 0 : place.address};
        for (auto next = place.source; next != result::kNoSourceFrame;) {
            const result::SourceFrame& frame = part_->source_frames[next];
            next = frame.inlined_at;
            if (profile_.query.inlined || next == result::kNoSourceFrame)
                fields.insert(fields.end(),
                              {function(part_->functions[frame.function], frame.file), frame.line});
        }
        const result::Function& own = part_->functions[place.function];
        if (place.source == result::kNoSourceFrame) fields.insert(fields.end(), {function(own, own.file), 0});
        return part_locations_[id] = location(fields);
    }

    std::vector<uint64_t> stack(result::StackId callers, result::LocationId leaf) {
        std::vector<uint64_t> ids = {code_location(leaf)};
        for (; callers >= result::kStackRoots; callers = part_->stacks[callers].caller)
            ids.push_back(code_location(part_->stacks[callers].location));
        const auto root = static_cast<result::StackRoot>(callers);
        if (root == result::StackRoot::complete) return ids;
        const result::Function marker{.name = is_truncated(root) ? "[truncated]" : "[kernel]"};
        ids.push_back(location({0, 0, function(marker, result::kNoFile), 0}));
        return ids;
    }

    // Each is a key, a string, a number and its unit. pprof drops a 0 that has no unit.
    std::vector<std::array<uint64_t, 4>> labels(const SampleIds& ids) {
        constexpr const char* kStates[] = {"running", "runnable", "blocked"};
        std::vector<std::array<uint64_t, 4>> all;
        const auto text = [&](const std::string& key, const std::string& value) {
            if (!value.empty()) all.push_back({string(key), string(value)});
        };
        const auto number = [&](const std::string& key, uint64_t value) {
            all.push_back({string(key), 0, value, string(key)});
        };
        const result::Thread& thread = part_->threads[ids[0]];
        const result::Process& process = part_->processes[thread.process];
        text("thread", thread.name);
        text("process", process.name);
        text("cgroup", process.cgroup);
        number("tid", thread.tid);
        number("pid", process.pid);
        if (part_->run.rank) number("rank", *part_->run.rank);
        if (profile_.query.weighs_waits())
            text("state", kStates[static_cast<size_t>(part_->events[ids[2]].state)]);
        // Of nested tasks the innermost, since pprof would count the sample once for each.
        std::map<std::string, std::string> own;
        for (result::LabelId id = ids[1]; id != result::kNoLabel; id = part_->labels[id].outer)
            own.try_emplace(part_->labels[id].key, part_->labels[id].value);
        for (const auto& [key, value] : own) {
            const bool is_taken = key == "thread" || key == "process" || key == "cgroup" || key == "tid" ||
                                  key == "pid" || key == "rank" || key == "state";
            text(is_taken ? "field_" + key : key, value);
        }
        return all;
    }

    void add_sample(const SampleIds& ids, const Amount& amount) {
        const std::vector<uint64_t> frames = stack(ids[3], ids[4]);
        const auto tags = labels(ids);
        std::vector<uint64_t> values = {amount.samples, amount.weight};
        if (is_heap())
            values.insert(is_allocated(part_->events[ids[2]]) ? values.end() : values.begin(), 2, 0);
        pbf_writer message(writer_, kSample);
        message.add_packed_uint64(1, frames.begin(), frames.end());
        message.add_packed_uint64(2, values.begin() + (profile_.series.front().unit == Unit::samples ? 1 : 0),
                                  values.end());
        for (const auto& tag : tags) add_integers(message, 3, {tag[0], tag[1], tag[2], tag[3]});
    }

    const Profile& profile_;
    std::string bytes_;
    pbf_writer writer_{bytes_};
    std::unordered_map<std::string, uint64_t> strings_, mappings_;
    std::map<std::array<uint64_t, 4>, uint64_t> functions_;
    std::map<std::vector<uint64_t>, uint64_t> locations_;
    std::string command_;
    Nanoseconds start_ = UINT64_MAX;
    Nanoseconds end_ = 0;

    const result::Part* part_ = nullptr;
    std::vector<uint64_t> part_locations_;  // 0 until first needed.
    std::map<SampleIds, Amount> sums_;
};

}  // namespace

void write_pprof(const Parts& parts, const Profile& profile, Output& output) {
    Encoder encoder(profile);
    const SampleWalk walk{[&encoder](const result::Part& part) { encoder.begin_part(part); },
                          [&encoder](const WalkedSample& sample) { encoder.add(sample); },
                          [&encoder](const result::Part&) { encoder.end_part(); }};
    walk_samples(parts, profile.query, walk);
    if (encoder.is_heap()) {
        const result::Event& event = profile.series.front().event;
        if (takes_away(event.heap))
            throw Error("pprof has no type for freed memory. Use --weight allocated, peak or live.");
        Query other_types = profile.query;
        other_types.event = name_of(memory_of(event));
        other_types.weight = is_allocated(event) ? Weight::live : Weight::allocated;
        walk_samples(parts, other_types, walk);
    }
    output.write(encoder.finish());
}

}  // namespace sepia::analyzer
