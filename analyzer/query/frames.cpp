#include "analyzer/query/frames.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "common/os/files.h"

namespace sepia::analyzer {
namespace {

// Gives each item whose label is not alone in its scope a longer one. False where there is none.
template <class Item, class ScopeOf, class Lengthen>
bool lengthen_ambiguous(std::vector<Item>& items, ScopeOf scope_of, Lengthen lengthen) {
    std::vector<std::pair<size_t, uint32_t>> by_hash;
    by_hash.reserve(items.size());
    for (const Item& item : items)
        by_hash.emplace_back(std::hash<std::string>{}(item.label) + scope_of(item), by_hash.size());
    const auto key_of = [&](const auto& entry) {
        return std::tuple(entry.first, scope_of(items[entry.second]),
                          std::string_view(items[entry.second].label));
    };
    std::ranges::sort(by_hash, [&](const auto& one, const auto& other) {
        return one.first != other.first ? one.first < other.first : key_of(one) < key_of(other);
    });
    std::vector<bool> is_ambiguous(items.size());
    bool is_any = false;
    for (size_t index = 1; index < by_hash.size(); ++index) {
        if (by_hash[index - 1].first != by_hash[index].first ||
            key_of(by_hash[index - 1]) != key_of(by_hash[index]))
            continue;
        is_any = is_ambiguous[by_hash[index - 1].second] = is_ambiguous[by_hash[index].second] = true;
    }
    for (size_t index = 0; is_any && index < items.size(); ++index) {
        if (is_ambiguous[index]) items[index].label = lengthen(items[index].row);
    }
    return is_any;
}

const std::string& longest_name(const result::Function& function) {
    return function.full_name.empty() ? function.name : function.full_name;
}

std::string innermost(const result::Part& part, result::LabelId id, std::string_view key,
                      const char* if_none) {
    while (id != result::kNoLabel && !names_label(key, part.labels[id].key)) id = part.labels[id].outer;
    return id == result::kNoLabel ? if_none : part.labels[id].value;
}

}  // namespace

std::string module_identity(const result::Module& module) {
    if (!module.build_id.empty()) return module.build_id;
    return fmt::format("{} {} {} {} {}", static_cast<int>(module.kind), module.file_size, module.modified,
                       module.name, module.path);
}

size_t Frames::FrameHash::operator()(const Frame& frame) const {
    const auto product = static_cast<__uint128_t>(pair_key(frame.function, frame.line) ^ 0x9E3779B97F4A7C15) *
                         (pair_key(frame.file, frame.module ^ frame.group) ^ 0xD6E8FEB86659FD93);
    return static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product);
}

void Frames::begin(const result::Part& part) {
    part_ = &part;
    if (++parts_ == 1) functions_.reserve(2 * part.functions.size());
    part_modules_.assign(part.modules.size(), kNone);
    part_files_.assign(part.files.size(), kNone);
    part_functions_.assign(part.functions.size(), kNone);
    function_frames_.assign(part.functions.size(), kNone);
    part_chains_.assign(part.locations.size(), {});
    links_.clear();
}

FrameId Frames::intern(const Frame& frame) {
    const auto [entry, is_new] = frames_.try_emplace(frame, profile_.frames.size());
    if (is_new) profile_.frames.push_back(frame);
    return entry->second;
}

uint32_t Frames::module_id(result::ModuleId id) {
    if (part_modules_[id] != kNone) return part_modules_[id];
    const result::Module& module = part_->modules[id];
    const auto [entry, is_new] = modules_.try_emplace(module_identity(module), profile_.modules.size());
    if (is_new) profile_.modules.push_back({module, module.name});
    return part_modules_[id] = entry->second;
}

uint32_t Frames::file_id(result::FileId id) {
    if (id == result::kNoFile || part_files_[id] != kNone) return part_files_[id];
    const auto [entry, is_new] = files_.try_emplace(part_->files[id].path, profile_.files.size());
    if (is_new) profile_.files.push_back(entry->first);
    return part_files_[id] = entry->second;
}

uint32_t Frames::function_id(result::FunctionId id) {
    if (part_functions_[id] != kNone) return part_functions_[id];
    const result::Function& row = part_->functions[id];
    const uint32_t module = module_id(row.module);
    const uint32_t file = file_id(row.file);
    const auto match = [&] {
        result::Function function = row;
        function.module = module;
        function.file = file;
        return match_function(function);
    };
    if (parts_ == 1) return part_functions_[id] = match();
    const uint64_t numbers[] = {pair_key(module, file), row.start, pair_key(row.line, row.name.size())};
    row_bytes_.assign(reinterpret_cast<const char*>(numbers), sizeof numbers)
        .append(row.name)
        .append(row.full_name);
    const auto [entry, is_new] = repeated_functions_.try_emplace(row_bytes_);
    if (is_new) entry->second = match();
    return part_functions_[id] = entry->second;
}

// Its module and file are the profile's.
uint32_t Frames::match_function(const result::Function& function) {
    // A part that is not finalized knows a function from symbols alone, without its file.
    const auto spell = [](std::pmr::string& key, std::array<uint64_t, 2> numbers, const std::string& name) {
        key.assign(reinterpret_cast<const char*>(numbers.data()), sizeof numbers).append(name);
    };
    spell(by_name_, {pair_key(function.module, function.file), 0}, longest_name(function));
    spell(by_address_, {function.module, function.start}, function.name);
    const auto [named, is_new] = functions_.try_emplace(by_name_, profile_.functions.size());
    uint32_t& found = named->second;
    if (function.start != 0) {
        const uint32_t at_address = functions_.try_emplace(by_address_, found).first->second;
        if (is_new) found = at_address;
    }
    if (found == profile_.functions.size()) profile_.functions.push_back({function, function.name});
    if (profile_.functions[found].row.line == 0 && function.line != 0)
        profile_.functions[found].row = function;
    return found;
}

FrameId Frames::group_frame(result::ThreadId thread_id, uint32_t cpu, result::LabelId labels) {
    const Query& query = profile_.query;
    const result::Thread& thread = part_->threads[thread_id];
    const result::Process& process = part_->processes[thread.process];
    Group group;
    if (query.has(Key::thread) || query.has(Key::process)) {
        group = {.host = part_->run.host, .pid = process.pid};
    }
    if (query.has(Key::process)) group.process = process.name;
    if (query.has(Key::thread)) group.tid = thread.tid;
    if (query.has(Key::thread) || query.has(Key::thread_name)) group.thread = thread.name;
    if (query.has(Key::cpu)) group.cpu = cpu;
    if (query.has(Key::cgroup)) group.cgroup = process.cgroup;
    if (query.has(Key::rank)) group.rank = part_->run.rank;
    if (query.has(Key::task)) group.task = innermost(*part_, labels, "task", kNoTask);
    std::string identity = fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5} {6} {7} {8} {9}", '\0', group.host,
                                       group.process, group.thread, group.cgroup, group.pid, group.tid,
                                       group.cpu, group.rank.value_or(kNone), group.task);
    for (const std::string& key : query.labels)
        identity.append(1, '\0').append(group.labels.emplace_back(innermost(*part_, labels, key, kNoValue)));
    const auto [entry, is_new] = groups_.try_emplace(identity, profile_.groups.size());
    if (is_new) profile_.groups.push_back(group);
    return intern({.kind = FrameKind::group, .group = entry->second});
}

FrameId Frames::code_frame(result::ModuleId module, const result::SourceFrame& source) {
    const Query& query = profile_.query;
    const bool by_source = query.has(Key::source_file) || query.has(Key::source_line);
    const bool by_function_alone = !by_source && part_->functions[source.function].module == module;
    FrameId& known = function_frames_[source.function];
    if (by_function_alone && known != kNone) return known;

    Frame frame;
    if (query.has(Key::function)) frame.function = function_id(source.function);
    if (query.has(Key::function) || query.has(Key::module)) frame.module = module_id(module);
    if (by_source) frame.file = file_id(source.file);
    if (query.has(Key::source_line)) frame.line = source.line;
    return by_function_alone ? known = intern(frame) : intern(frame);
}

Chain Frames::make_chain(const result::Location& location) {
    if (location.source == result::kNoSourceFrame) return {code_frame(location.module, {location.function})};
    Chain chain;
    for (auto id = location.source; id != result::kNoSourceFrame; id = part_->source_frames[id].inlined_at) {
        const result::SourceFrame& source = part_->source_frames[id];
        if (!profile_.query.inlined && source.inlined_at != result::kNoSourceFrame) continue;
        if (chain.frame != kNone) {
            links_.push_back(chain);
            chain.rest = links_.size() - 1;
        }
        chain.frame = code_frame(part_->module_of(location, source.function), source);
        if (profile_.query.callers == Callers::none) break;
    }
    return chain;
}

void Frames::assign_labels() {
    const auto everywhere = [](const ProfileModule&) { return 0; };
    lengthen_ambiguous(profile_.modules, everywhere, [](const result::Module& module) {
        return module.path.empty() ? module.name : module.path;
    });
    lengthen_ambiguous(profile_.modules, everywhere, [](const result::Module& module) {
        if (module.build_id.empty()) return fmt::format("{} (of {})", module.name, module.modified / kSecond);
        return fmt::format("{} ({:.8})", module.name, module.build_id);
    });

    const auto in_module = [](const ProfileFunction& function) { return function.row.module; };
    if (!lengthen_ambiguous(profile_.functions, in_module, longest_name)) return;
    for (const bool whole_path : {false, true}) {
        lengthen_ambiguous(profile_.functions, in_module, [&](const result::Function& function) {
            if (function.file == kNone) return longest_name(function);
            const std::string& path = profile_.files[function.file];
            return fmt::format("{} [{}]", longest_name(function), whole_path ? path : os::base_name(path));
        });
    }
}

}  // namespace sepia::analyzer
