// Both ways between a part's locations and a listing: sampled functions before it is made, and places after.
#include "analyzer/code/sampled_function.h"

#include <algorithm>
#include <utility>

#include "analyzer/query/frames.h"

namespace sepia::analyzer {
namespace {

const std::string& longest_name(const result::Function& function) {
    return function.full_name.empty() ? function.name : function.full_name;
}

// By function id, its index among `keys` or kNone.
std::vector<uint32_t> find_keys(const result::Part& part, std::span<const FunctionKey> keys) {
    std::multimap<std::string_view, uint32_t> by_name;
    for (uint32_t index = 0; index < keys.size(); ++index) by_name.emplace(keys[index].full_name, index);
    std::vector<uint32_t> indices(part.functions.size(), kNone);
    for (result::FunctionId id = 0; id < indices.size(); ++id) {
        for (auto [key, end] = by_name.equal_range(longest_name(part.functions[id])); key != end; ++key) {
            if (keys[key->second] == function_key(part, id)) indices[id] = key->second;
        }
    }
    return indices;
}

// Innermost first, and never empty.
void read_chain(const result::Part& part, const result::Location& location,
                std::vector<result::SourceFrame>& chain) {
    chain.clear();
    for (auto id = location.source; id != result::kNoSourceFrame; id = chain.back().inlined_at)
        chain.push_back(part.source_frames[id]);
    if (chain.empty()) chain.push_back({.function = location.function});
}

class InstructionIndex {
public:
    explicit InstructionIndex(const std::vector<Instruction>& instructions) : instructions_(instructions) {
        starts_.reserve(instructions.size());
        for (uint32_t id = 0; id < instructions.size(); ++id)
            starts_.emplace_back(instructions[id].address, id);
        std::ranges::sort(starts_);
    }

    uint32_t holding(uint64_t address) const {
        const auto next = std::ranges::upper_bound(starts_, std::pair(address, kNone));
        if (next == starts_.begin()) return kNone;
        const auto [start, id] = next[-1];
        return address - start < std::max<size_t>(instructions_[id].bytes.size(), 1) ? id : kNone;
    }

private:
    const std::vector<Instruction>& instructions_;
    std::vector<std::pair<uint64_t, uint32_t>> starts_;
};

}  // namespace

FunctionKey function_key(const result::Part& part, result::FunctionId id) {
    const result::Function& function = part.functions[id];
    return {module_identity(part.modules[function.module]), longest_name(function),
            part.files[function.file].path};
}

FunctionKey function_key(const Profile& profile, uint32_t id) {
    const result::Function& function = profile.functions[id].row;
    return {module_identity(profile.modules[function.module].row), longest_name(function),
            function.file == kNone ? "" : profile.files[function.file]};
}

std::map<size_t, result::ModuleId> add_sampled_addresses(const result::Part& part,
                                                         std::span<const FunctionKey> functions, bool inlined,
                                                         std::vector<SampledFunction>& all_sampled) {
    const std::vector<uint32_t> wanted = find_keys(part, functions);
    std::map<size_t, result::ModuleId> found;
    std::vector<result::SourceFrame> chain;
    for (const result::Location& location : part.locations) {
        read_chain(part, location, chain);
        for (const result::SourceFrame& frame : std::span(chain).last(inlined ? chain.size() : 1)) {
            const uint32_t index = wanted[frame.function];
            if (index == kNone) continue;
            SampledFunction& sampled = all_sampled[index];
            const result::ModuleId module = part.module_of(location, frame.function);
            if (found.emplace(index, module).second) {
                sampled.module = part.modules[module];
                sampled.function = part.functions[frame.function];
            }
            SeenChain& seen = sampled.addresses[location.address];
            if (!seen.empty()) continue;
            for (auto outer = chain.rbegin(); outer != chain.rend(); ++outer) {
                seen.push_back({part.functions[outer->function].name, part.files[outer->file].path,
                                outer->line, wanted[outer->function] == index && (inlined || seen.empty())});
            }
        }
    }
    return found;
}

std::vector<CodePlace> find_places(const Listing& listing, const result::Part& part) {
    const std::vector<uint32_t> wanted = find_keys(part, {&listing.key, 1});
    const InstructionIndex instructions(listing.instructions);
    std::map<std::pair<std::string_view, uint32_t>, uint32_t> lines;
    for (uint32_t id = 0; id < listing.lines.size(); ++id)
        lines[{listing.files[listing.lines[id].file].path, listing.lines[id].number}] = id;
    std::vector<bool> is_its_module(part.modules.size());
    for (size_t id = 0; id < part.modules.size(); ++id)
        is_its_module[id] = module_identity(part.modules[id]) == listing.key.module;

    std::vector<CodePlace> places;
    std::vector<result::SourceFrame> chain;
    for (result::LocationId id = 0; id < part.locations.size(); ++id) {
        const result::Location& location = part.locations[id];
        // A script's function may be inlined into another file's.
        if (!is_its_module[location.module] && !part.is_script(id)) continue;
        CodePlace place{id, part.is_script(id) ? kNone : instructions.holding(location.address)};
        read_chain(part, location, chain);
        const auto frames = std::span(chain).last(listing.inlined ? chain.size() : 1);
        for (size_t depth = 0; depth < frames.size(); ++depth) {
            if (wanted[frames[depth].function] == kNone) continue;
            if (!std::exchange(place.in_function, true)) {
                place.is_own = depth == 0;
                if (depth != 0) place.inlinee = frames[depth - 1].function;
            } else if (place.lines.empty()) {
                break;  // The first of them must be the innermost.
            }
            const auto line = lines.find({part.files[frames[depth].file].path, frames[depth].line});
            if (line != lines.end()) place.lines.push_back(line->second);
        }
        // A JIT reuses its addresses for other functions.
        const bool is_in_host =
            place.instruction != kNone && part.modules[location.module].kind != result::ModuleKind::jit;
        if (place.in_function || is_in_host) places.push_back(std::move(place));
    }
    return places;
}

}  // namespace sepia::analyzer
