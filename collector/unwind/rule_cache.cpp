#include "collector/unwind/rule_cache.h"

#include "arch/code_patterns.h"
#include "arch/frame_shape.h"

namespace sepia::unwind {
namespace {

using namespace std::string_view_literals;
using Kind = FrameRule::Kind;

// glibc's ld.so makes its last call 60 bytes after its entry point.
constexpr uint64_t kEntryCodeBytes = 96;
constexpr uint64_t kLongestFunction = 1 << 20;

ElfAddress operator+(ElfAddress address, int64_t distance) {
    return ElfAddress{raw(address) + distance};
}

std::string code_before(const elf::ElfFile& file, ElfAddress address, size_t size) {
    return file.read(ElfAddress{raw(address) - size}, size);
}

// Go's DWARF says neither where a stack begins nor where the runtime changes to another.
FrameRule rule_of_go(const symbols::GoFunction& function, uint64_t address) {
    for (const auto first : {"goexit"sv, "mstart"sv, "mcall"sv, "morestack"sv, "rt0_go"sv, "clone"sv}) {
        if (function.name.starts_with("runtime.") && function.name.substr("runtime."sv.size()) == first)
            return {Kind::outermost};
    }
    if (function.leaves_stack) return {Kind::leaves_stack};
    const auto size = function.frame_size_at(address);
    return size ? FrameRule{Kind::simple, arch::kStackPointer, *size + arch::kPushedByCall}
                : FrameRule{Kind::invalid};
}

}  // namespace

std::optional<int32_t> RuleCache::direct_call_before(FileOffset offset) const {
    const auto address = file_.address_of(offset);
    return address ? arch::direct_call_ending(code_before(file_, *address, arch::kDirectCallBytes))
                   : std::nullopt;
}

std::optional<FrameShape> RuleCache::work_out_shape(FileOffset offset) {
    if (!functions_) functions_.emplace(file_);
    const auto address = file_.address_of(offset);
    const auto function = address ? functions_->covering(raw(*address)) : std::nullopt;
    if (!function) return std::nullopt;
    const uint64_t size = std::min(function->end - function->start, kLongestFunction);
    return arch::read_frame_shape(file_.read(ElfAddress{function->start}, size),
                                  raw(*address) - function->start);
}

FrameRule RuleCache::work_out_rule(FileOffset offset) {
    const auto address = file_.address_of(offset);
    if (!address) return {Kind::missing};
    if (const auto function = go_.covering(raw(*address))) return rule_of_go(*function, raw(*address));
    if (const auto rule = decoder_.decode(*address)) return *rule;
    if (is_entry_code(*address)) return {Kind::outermost};
    return file_.is_64_bit() ? infer_from_code(*address) : FrameRule{Kind::missing};
}

// The code at an ELF entry point has no caller, and in ld.so no unwind entry to say so.
bool RuleCache::is_entry_code(ElfAddress address) {
    const uint64_t distance = raw(address) - raw(file_.entry());
    if (raw(file_.entry()) == 0 || distance >= kEntryCodeBytes) return false;
    for (uint64_t step = 0; step < distance; step += 4) {
        if (decoder_.decode(file_.entry() + step)) return false;
    }
    if (decoder_.has_tables()) return true;
    return !arch::may_span_functions(file_.read(file_.entry(), distance + 1));
}

FrameRule RuleCache::infer_from_code(ElfAddress address) {
    const auto nearby = [&](int64_t distance, size_t size) { return file_.read(address + distance, size); };
    if (const auto size = arch::evident_frame_size(nearby, file_.in_plt(address)))
        return {Kind::inferred, arch::kStackPointer, *size};
    // glibc ends the entries of clone and clone3 just before their system call, which the caller is then in.
    if (arch::is_system_call(code_before(file_, address, arch::kSystemCallBytes))) {
        const ElfAddress before_call{raw(address) - arch::kSystemCallBytes - 1};
        if (auto rule = decoder_.decode(before_call); rule && rule->kind == Kind::simple) {
            rule->kind = Kind::inferred;
            return *rule;
        }
    }
    return {Kind::missing};
}

CallSite RuleCache::read_call_site(FileOffset offset) {
    const auto address = file_.address_of(offset);
    if (!address) return CallSite::none;
    const std::string before = code_before(file_, *address, arch::kLongestCallBytes);
    if (before.size() != arch::kLongestCallBytes) return CallSite::none;

    if (const auto distance = arch::direct_call_ending(before)) {
        const ElfAddress target = *address + *distance;
        if (file_.offset_of(target)) {
            const bool described = !file_.in_plt(target) && decoder_.decode(target);
            return described ? CallSite::calls_described_code : CallSite::calls_other_code;
        }
    }
    return arch::ends_with_indirect_call(before) ? CallSite::calls_other_code : CallSite::none;
}

}  // namespace sepia::unwind
