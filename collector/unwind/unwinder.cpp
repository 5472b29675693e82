#include "collector/unwind/unwinder.h"

#include "collector/unwind/walk.h"

namespace sepia::unwind {
namespace {

using result::StackRoot;
using Kind = FrameRule::Kind;

// Of the function that a call returns to at `address`, whose registers are not known.
bool is_known_to_keep_frame_pointer(const FrameRule& rule, RuntimeAddress address, RuleSource& rules) {
    if (rule.kind != Kind::missing && rule.kind != Kind::inferred) return rule.keeps_frame_pointer();
    const auto traced = rules.traced_frame_at({address, true});
    if (!traced || traced->frame_pointer == arch::FramePointerUse::saved)
        return rules.is_seen_to_set_frame_pointers();
    if (traced->frame_pointer == arch::FramePointerUse::set) rules.note_frame_pointer(true);
    return traced->frame_pointer == arch::FramePointerUse::set;
}

// Its frame pointer is its caller's, so a chain goes on rightly, but for that one caller.
bool hides_its_caller(const FrameRule& rule) {
    return (rule.kind == Kind::simple || rule.kind == Kind::links_stacks) &&
           rule.base == arch::kStackPointer && rule.saved[arch::kFramePointerAmongSaved] == 0 &&
           (rule.kind == Kind::links_stacks || rule.offset == arch::kPushedByCall);
}

// `chain` holds the return address of the last frame, which has `rule`, and those beyond it.
StackRoot follow_chain(FrameRule rule, std::span<const RuntimeAddress> chain, RuleSource& rules,
                       std::vector<RuntimeAddress>& frames) {
    for (const RuntimeAddress return_address : chain) {
        if (hides_its_caller(rule)) frames.push_back(kSkippedCallers);
        const bool described = rule.kind != Kind::missing && rule.kind != Kind::inferred;
        if (!described && rules.call_before(return_address) == CallSite::none)
            return StackRoot::no_frame_pointer;
        rule = rules.rule_at(return_address - 1);
        if (rule.kind == Kind::unmapped) return StackRoot::no_frame_pointer;
        frames.push_back(return_address - (rule.is_trampoline() ? 0 : 1));
        if (rule.kind == Kind::outermost) return StackRoot::complete;
        if (!hides_its_caller(rule) && !is_known_to_keep_frame_pointer(rule, return_address, rules))
            return StackRoot::no_frame_pointer;
    }
    return chain.size() >= kLongChain ? StackRoot::too_deep : StackRoot::no_frame_pointer;
}

// Only the chain has seen the stack that the callers are on.
StackRoot cross_stacks(Walk& walk, const FrameRule& rule, std::span<const RuntimeAddress> chain,
                       RuleSource& rules, std::vector<RuntimeAddress>& frames) {
    const StackRoot root = follow_chain(rule, walk.rest_of(chain), rules, frames);
    return root == StackRoot::complete ? root : StackRoot::other_stack;
}

// Walks until `takes_over(rule)` gives a root, or a step cannot be taken.
template <class TakesOver>
Outcome walk_outwards(Walk& walk, std::span<const RuntimeAddress> chain, RuleSource& rules,
                      std::vector<RuntimeAddress>& frames, std::vector<RuntimeAddress>* stack_pointers,
                      TakesOver takes_over) {
    frames.clear();
    if (stack_pointers != nullptr) stack_pointers->clear();
    while (frames.size() < kMostFrames) {
        const FrameRule rule = rules.rule_at(walk.address());
        if (rule.kind == Kind::unmapped && !frames.empty()) return {StackRoot::unmapped_code};
        frames.push_back(rule.is_trampoline() ? walk.instruction() : walk.address());
        if (stack_pointers != nullptr) stack_pointers->push_back(walk.stack_pointer());
        if (const Walk::Stop stop = takes_over(rule)) return {*stop};
        if (const Walk::Stop stop = walk.step(rule)) {
            if (rule.kind == Kind::links_stacks) return {cross_stacks(walk, rule, chain, rules, frames)};
            return walk.outcome(*stop);
        }
    }
    return {StackRoot::too_deep};
}

}  // namespace

Outcome unwind(const UserState& state, RuleSource& rules, std::vector<RuntimeAddress>& frames,
               std::span<const RuntimeAddress> chain, std::vector<RuntimeAddress>* stack_pointers) {
    Walk walk(state, rules);
    return walk_outwards(walk, chain, rules, frames, stack_pointers,
                         [](const FrameRule&) { return Walk::Stop(); });
}

Outcome unwind_with_chain(const UserState& state, std::span<const RuntimeAddress> chain, RuleSource& rules,
                          std::vector<RuntimeAddress>& frames, std::vector<RuntimeAddress>* stack_pointers) {
    Walk walk(state, rules);
    const auto chain_start = walk.frame_pointer();
    const Outcome outcome =
        walk_outwards(walk, chain, rules, frames, stack_pointers, [&](const FrameRule& rule) -> Walk::Stop {
            if (chain.empty() || walk.frame_pointer() != chain_start || !walk.is_at_frame_record(rule))
                return std::nullopt;
            return follow_chain(rule, chain.subspan(1), rules, frames);
        });
    return outcome.root == StackRoot::copy_too_short ? Outcome{StackRoot::no_frame_pointer} : outcome;
}

}  // namespace sepia::unwind
