#include "collector/unwind/rule_cache.h"

#include <dwarf.h>

#include <algorithm>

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

bool is_runtime_function(const symbols::GoFunction& function, std::initializer_list<std::string_view> names) {
    return function.name.starts_with("runtime.") &&
           std::ranges::count(names, function.name.substr("runtime."sv.size())) != 0;
}

// `perf inject --jit` makes a file of each generated function, whose entry point is that function.
bool holds_generated_code(const elf::ElfFile& file) {
    GElf_Ehdr header;
    return gelf_getehdr(file.handle(), &header) != nullptr && header.e_type == ET_DYN &&
           file.find_segment(PT_DYNAMIC) == nullptr;
}

// For a C library that does not describe its own trampoline, such as musl.
const GeneralRule& signal_frame_rule() {
    static const GeneralRule kRule = [] {
        GeneralRule rule{.is_signal_frame = true};
        for (uint64_t offset = arch::kSavedBySignalOffset; const arch::Register name : arch::kSavedBySignal) {
            rule.registers[name] = {RegisterRule::Kind::saved_at,
                                    {{DW_OP_bregx, arch::kStackPointer, offset}}};
            offset += sizeof(uint64_t);
        }
        rule.frame_address = rule.registers[arch::kStackPointer].expression;
        rule.frame_address.push_back({.code = DW_OP_deref, .offset = 1});
        return rule;
    }();
    return kRule;
}

}  // namespace

// Go's DWARF says neither where a stack begins nor where the runtime changes to another.
FrameRule RuleCache::rule_of_go(const symbols::GoFunction& function, ElfAddress address) const {
    if (is_runtime_function(function, {"goexit", "mstart", "mcall", "morestack", "rt0_go", "clone"}))
        return {Kind::outermost};
    if (function.leaves_stack &&
        !is_runtime_function(function, {"systemstack", "asmcgocall", "nanotime1", "walltime", "vgetrandom1"}))
        return {Kind::leaves_stack};
    const auto size = function.frame_size_at(raw(address));
    if (!size) return {Kind::invalid};

    FrameRule rule{function.leaves_stack ? Kind::links_stacks : Kind::simple, arch::kStackPointer,
                   *size + arch::kPushedByCall};
    if (*size == 0) return rule;
    const auto use = arch::go_frame_pointer_use(file_.read(address, arch::kLongestPatternBytes));
    if (use != arch::FramePointerUse::not_set)
        rule.saved[arch::kFramePointerAmongSaved] = arch::kFrameRecordSlot;
    rule.sets_frame_pointer = use == arch::FramePointerUse::set;
    // At such an instruction it cannot be told whose frame the frame pointer leads to.
    return function.leaves_stack && use == arch::FramePointerUse::saved ? FrameRule{Kind::leaves_stack}
                                                                        : rule;
}

// Where the next address is one that a function returns to although it was never called from there.
std::optional<FrameRule> RuleCache::rule_of_trampoline(ElfAddress address) const {
    if (!file_.is_64_bit()) return std::nullopt;
    const std::string next = file_.read(address + 1, arch::kLongestPatternBytes);
    if (arch::starts_fiber_exit(next)) return FrameRule{.kind = Kind::outermost, .is_returned_to = true};
    if (arch::starts_signal_return(next))
        return FrameRule{.kind = Kind::general, .general = &signal_frame_rule()};
    return std::nullopt;
}

std::optional<arch::TracedFrame> RuleCache::trace_frame(arch::CodePoint point) {
    const uint64_t back = point.is_in_call ? 1 : 0;
    const auto inside = file_.address_of(FileOffset{point.address - back});
    if (!inside || !file_.is_64_bit()) return std::nullopt;
    if (!tracer_) tracer_.emplace(file_);
    return tracer_->frame_at({raw(*inside) + back, point.is_in_call});
}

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
    if (const auto function = go_.covering(raw(*address))) return rule_of_go(*function, *address);
    const auto described = decoder_.decode(*address);
    // The byte before a trampoline may be the last of another function.
    if (described && (described->is_trampoline() || raw(*address + 1) % arch::kFunctionAlignment != 0))
        return *described;
    if (const auto rule = rule_of_trampoline(*address)) return *rule;
    if (described) return *described;
    if (is_entry_code(*address) ||
        arch::ends_with_thread_start(code_before(file_, *address + 1, arch::kLongestPatternBytes)))
        return {Kind::outermost};
    return file_.is_64_bit() ? infer_from_code(*address) : FrameRule{Kind::missing};
}

// The code at an ELF entry point has no caller, and in ld.so no unwind entry to say so.
bool RuleCache::is_entry_code(ElfAddress address) {
    const uint64_t distance = raw(address) - raw(file_.entry());
    if (raw(file_.entry()) == 0 || distance >= kEntryCodeBytes || holds_generated_code(file_)) return false;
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
    // Its calls lead out of the file, and may be its first or last bytes.
    if (holds_generated_code(file_)) return CallSite::unreadable;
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
    const bool may_be_returned_to =
        arch::ends_with_indirect_call(before) || rule_of_trampoline(*address + -1);
    return may_be_returned_to ? CallSite::calls_other_code : CallSite::none;
}

}  // namespace sepia::unwind
