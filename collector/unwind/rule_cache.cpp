#include "collector/unwind/rule_cache.h"

#include <cstring>

namespace sepia::unwind {
namespace {

using namespace std::string_view_literals;
using Kind = FrameRule::Kind;

// glibc's ld.so makes its last call 60 bytes after its entry point.
constexpr uint64_t kEntryCodeBytes = 96;
constexpr size_t kLongestCall = 7;
constexpr uint64_t kLongestFunction = 1 << 20;

constexpr auto kBranchTarget = "\xf3\x0f\x1e\xfa"sv;  // endbr64
constexpr auto kPrologue = "\x55\x48\x89\xe5"sv;      // push %rbp; mov %rsp,%rbp
constexpr auto kReturn = "\xc3"sv;
constexpr auto kSystemCall = "\x0f\x05"sv;

ElfAddress operator+(ElfAddress address, int64_t distance) {
    return ElfAddress{raw(address) + distance};
}

// With `pushed` bytes on top of the return address.
FrameRule inferred(int32_t pushed) {
    return {Kind::inferred, rsp, pushed + 8};
}

// lld and mold describe no PLT. A stub pushes nothing, except on its way to lazy binding.
std::optional<FrameRule> infer_in_plt(std::string_view code) {
    for (const auto start : {"\xff\x25"sv, "\xf2\xff\x25"sv, "\x41\xbb"sv, "\x68"sv}) {  // jmp *, mov, push
        if (code.starts_with(start)) return inferred(0);
    }
    return std::nullopt;
}

// Go's DWARF says neither where a stack begins nor where the runtime changes to another.
FrameRule rule_of_go(const symbols::GoFunction& function, uint64_t address) {
    for (const auto first : {"goexit"sv, "mstart"sv, "mcall"sv, "morestack"sv, "rt0_go"sv, "clone"sv}) {
        if (function.name.starts_with("runtime.") && function.name.substr("runtime."sv.size()) == first)
            return {Kind::outermost};
    }
    if (function.leaves_stack) return {Kind::leaves_stack};
    const auto size = function.frame_size_at(address);
    return size ? FrameRule{Kind::simple, rsp, *size + 8} : FrameRule{Kind::invalid};
}

// The length of an indirect call (FF /2) that starts `code`, or 0. Intel SDM volume 2, table 2-2.
size_t indirect_call_length(std::string_view code) {
    if (code.size() < 2 || code[0] != '\xff' || (code[1] >> 3 & 7) != 2) return 0;
    const unsigned mode = code[1] >> 6 & 3;
    const unsigned operand = code[1] & 7;
    if (mode == 3) return 2;
    const bool has_index = operand == 4;
    const bool absolute = mode == 0 && (has_index ? code.size() > 2 && (code[2] & 7) == 5 : operand == 5);
    const size_t displacement = mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0;
    return 2 + (has_index ? 1 : 0) + displacement;
}

std::optional<int32_t> direct_call_ending(std::string_view code) {
    int32_t distance = 0;
    if (code.size() <= sizeof distance || code[code.size() - sizeof distance - 1] != '\xe8')
        return std::nullopt;
    std::memcpy(&distance, code.data() + code.size() - sizeof distance, sizeof distance);
    return distance;
}

}  // namespace

std::optional<int32_t> RuleCache::direct_call_before(FileOffset offset) const {
    const auto address = file_.address_of(offset);
    return address ? direct_call_ending(file_.read(*address + -5, 5)) : std::nullopt;
}

std::optional<FrameShape> RuleCache::work_out_shape(FileOffset offset) {
    if (!functions_) functions_.emplace(file_);
    const auto address = file_.address_of(offset);
    const auto function = address ? functions_->covering(raw(*address)) : std::nullopt;
    if (!function) return std::nullopt;
    const uint64_t size = std::min(function->end - function->start, kLongestFunction);
    return read_frame_shape(file_.read(ElfAddress{function->start}, size), raw(*address) - function->start);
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
    const std::string between = file_.read(file_.entry(), distance + 1);
    return between.find(kReturn) == std::string::npos && between.find(kPrologue, 1) == std::string::npos;
}

FrameRule RuleCache::infer_from_code(ElfAddress address) {
    const std::string code = file_.read(address, 8);
    if (code.starts_with(kReturn) || code.starts_with(kPrologue) || code.starts_with(kBranchTarget))
        return inferred(0);
    if (file_.read(address + -1, kPrologue.size()) == kPrologue) return inferred(8);
    if (file_.in_plt(address)) {
        if (const auto rule = infer_in_plt(code)) return *rule;
    }
    // glibc ends the entries of clone and clone3 just before their system call, which the caller is then in.
    if (file_.read(address + -2, kSystemCall.size()) == kSystemCall) {
        if (auto rule = decoder_.decode(address + -3); rule && rule->kind == Kind::simple) {
            rule->kind = Kind::inferred;
            return *rule;
        }
    }
    return {Kind::missing};
}

CallSite RuleCache::read_call_site(FileOffset offset) {
    const auto address = file_.address_of(offset);
    if (!address) return CallSite::none;
    const std::string before = file_.read(*address + -static_cast<int64_t>(kLongestCall), kLongestCall);
    if (before.size() != kLongestCall) return CallSite::none;

    if (const auto distance = direct_call_ending(before)) {
        const ElfAddress target = *address + *distance;
        if (file_.offset_of(target)) {
            const bool described = !file_.in_plt(target) && decoder_.decode(target);
            return described ? CallSite::calls_described_code : CallSite::calls_other_code;
        }
    }
    for (size_t length = 2; length <= kLongestCall; ++length) {
        if (indirect_call_length(std::string_view(before).substr(kLongestCall - length)) == length) {
            return CallSite::calls_other_code;
        }
    }
    return CallSite::none;
}

}  // namespace sepia::unwind
