#include "collector/tracking/address_space.h"

#include <algorithm>

namespace sepia::collector {

void AddressSpace::map(Mapping mapping) {
    if (mapping.end <= mapping.start) return;
    const auto first = std::partition_point(mappings_.begin(), mappings_.end(),
                                            [&](const Mapping& old) { return old.end <= mapping.start; });
    const auto last = std::partition_point(first, mappings_.end(),
                                           [&](const Mapping& old) { return old.start < mapping.end; });

    std::vector<Mapping> pieces;
    if (first != last && first->start < mapping.start) {
        pieces.push_back({first->start, mapping.start, first->offset, first->module});
    }
    const RuntimeAddress end = mapping.end;
    pieces.push_back(std::move(mapping));
    if (first != last && last[-1].end > end) {
        pieces.push_back({end, last[-1].end, last[-1].offset_of(end), last[-1].module});
    }
    mappings_.insert(mappings_.erase(first, last), pieces.begin(), pieces.end());
}

void AddressSpace::reassign_jit_code(const SharedModule& module) {
    for (Mapping& mapping : mappings_) {
        if (mapping.module->source().kind == result::ModuleKind::jit) mapping.module = module;
    }
}

const Mapping* AddressSpace::search(RuntimeAddress address) const {
    const auto found = std::partition_point(mappings_.begin(), mappings_.end(),
                                            [&](const Mapping& mapping) { return mapping.end <= address; });
    return found != mappings_.end() && found->holds(address) ? &*found : nullptr;
}

unwind::FrameRule AddressSpace::rule_at(RuntimeAddress address) {
    const Mapping* mapping = find(address);
    return mapping != nullptr ? mapping->module->rule_at(mapping->offset_of(address)) : unwind::FrameRule{};
}

unwind::CallSite AddressSpace::call_before(RuntimeAddress address) {
    const Mapping* mapping = find(address - 1);
    return mapping != nullptr ? mapping->module->call_before(mapping->offset_of(address))
                              : unwind::CallSite::none;
}

std::optional<unwind::FrameShape> AddressSpace::frame_shape_at(RuntimeAddress address) {
    const Mapping* mapping = find(address);
    unwind::RuleCache* rules = mapping != nullptr ? mapping->module->rules() : nullptr;
    return rules != nullptr ? rules->frame_shape_at(FileOffset{mapping->offset_of(address)}) : std::nullopt;
}

std::optional<RuntimeAddress> AddressSpace::direct_callee_before(RuntimeAddress address) {
    const Mapping* mapping = find(address - 1);
    const unwind::RuleCache* rules = mapping != nullptr ? mapping->module->rules() : nullptr;
    const auto distance =
        rules != nullptr ? rules->direct_call_before(FileOffset{mapping->offset_of(address)}) : std::nullopt;
    return distance ? std::optional(address + *distance) : std::nullopt;
}

}  // namespace sepia::collector
