#include "collector/tracking/address_space.h"

#include <algorithm>

#include "arch/code_patterns.h"
#include "collector/tracking/live_process.h"

namespace sepia::collector {
namespace {

// After a frame that did not set its frame pointer, so many in a row must. HotSpot's stubs always do.
constexpr int kFramesToRegainTrust = 1024;
constexpr int kNeverTrusted = -kFramesToRegainTrust - 1;
constexpr uint64_t kCodePageBytes = 4096;

RuntimeAddress inside(arch::CodePoint point) {
    return point.address - (point.is_in_call ? 1 : 0);
}

}  // namespace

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

// Only code is read: a read of other memory could have effects.
std::string AddressSpace::read_code(RuntimeAddress address, size_t size) const {
    const Mapping* mapping = search(address);
    if (mapping == nullptr || !living_pid_) return {};
    size = std::min(size, mapping->end - address);
    std::string code = live::read_memory(*living_pid_, address, size);
    const uint64_t in_page = kCodePageBytes - address % kCodePageBytes;
    return code.empty() && in_page < size ? live::read_memory(*living_pid_, address, in_page) : code;
}

std::optional<arch::TracedFrame> AddressSpace::traced_frame_at(arch::CodePoint point) {
    const Mapping* mapping = find(inside(point));
    if (mapping == nullptr) return std::nullopt;
    if (unwind::RuleCache* rules = mapping->module->rules())
        return rules->traced_frame_at({mapping->offset_of(point.address), point.is_in_call});
    // A chain of frame pointers cannot show that one was not set, so this must be known before it is
    // followed.
    if (frame_pointer_credit_ != kNeverTrusted && generated_.known_frame_at(point) == nullptr) {
        const uint64_t before = std::min(point.address - mapping->start, kCodePageBytes);
        if (arch::has_method_without_frame_pointer(read_code(point.address - before, before)))
            frame_pointer_credit_ = kNeverTrusted;
    }
    return generated_.frame_at(point,
                               [this](uint64_t address, size_t size) { return read_code(address, size); });
}

const std::optional<arch::TracedFrame>* AddressSpace::known_traced_frame_at(arch::CodePoint point) const {
    const Mapping* mapping = search(inside(point));
    const unwind::RuleCache* rules = mapping != nullptr ? mapping->module->known_rules() : nullptr;
    if (rules == nullptr) return generated_.known_frame_at(point);
    return rules->known_traced_frame_at({mapping->offset_of(point.address), point.is_in_call});
}

void AddressSpace::note_frame_pointer(bool is_set) {
    if (frame_pointer_credit_ == kNeverTrusted) return;
    frame_pointer_credit_ = is_set ? std::min(frame_pointer_credit_ + 1, 1) : 1 - kFramesToRegainTrust;
}

}  // namespace sepia::collector
