#include "collector/unwind/recorded_chain.h"

#include "collector/unwind/unwinder.h"

namespace sepia::unwind {
namespace {

using result::StackRoot;
using Kind = FrameRule::Kind;

bool is_known_to_lack_frame_pointer(const FrameRule& rule, arch::CodePoint point, RuleSource& rules) {
    if (rule.kind == Kind::missing || (rule.kind == Kind::inferred && point.is_in_call)) {
        const auto traced = rules.traced_frame_at(point);
        return traced && traced->frame_pointer == arch::FramePointerUse::not_set;
    }
    if (rule.sets_frame_pointer) return false;
    return rule.kind == Kind::links_stacks ||
           ((rule.kind == Kind::simple || rule.kind == Kind::inferred) && rule.base != arch::kFramePointer);
}

}  // namespace

StackRoot follow_recorded_chain(std::span<const RuntimeAddress> chain, bool by_frame_pointers,
                                RuleSource& rules, std::vector<RuntimeAddress>& frames) {
    frames.assign(1, chain.front());
    FrameRule rule = rules.rule_at(chain.front());
    size_t followed = 1;
    for (; followed < chain.size() && rule.kind != Kind::outermost; ++followed) {
        const RuntimeAddress return_address = chain[followed];
        const FrameRule callers = rules.rule_at(return_address - 1);
        const bool is_trampoline = callers.is_trampoline();
        if (callers.kind == Kind::unmapped) break;
        if (by_frame_pointers) {
            if (!is_trampoline && rules.call_before(return_address) == CallSite::none) break;
            if (is_known_to_lack_frame_pointer(rule, {chain[followed - 1], followed > 1}, rules))
                frames.push_back(kSkippedCallers);
        }
        frames.push_back(return_address - (is_trampoline ? 0 : 1));
        rule = callers;
    }
    if (rule.kind == Kind::outermost) return StackRoot::complete;
    if (rule.kind == Kind::unmapped) return StackRoot::unmapped_code;
    if (followed == chain.size() && followed >= kLongChain) return StackRoot::too_deep;
    if (rule.kind == Kind::missing) return StackRoot::no_unwind_info;
    if (by_frame_pointers) return StackRoot::no_frame_pointer;
    return followed == chain.size() ? StackRoot::too_deep : StackRoot::unmapped_code;
}

}  // namespace sepia::unwind
