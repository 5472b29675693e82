#include "features/counting/moving/blocks.h"

#include <algorithm>
#include <utility>

namespace sepia::counting {
namespace {

// Assembly may return a result in the flags, or keep them across a call, whatever the ABI says. So they count
// as read by a return; but that is only a guess, which is not carried back across a call.
struct LiveFlags {
    arch::FlagSet read = 0;
    arch::FlagSet returned = 0;

    bool any() const { return (read | returned) != 0; }
    bool operator==(const LiveFlags&) const = default;
    void add(LiveFlags more) {
        read |= more.read;
        returned |= more.returned;
    }
};

// From the block's end back to its start.
LiveFlags trace_flags(const Routine& routine, Binary& binary, const std::vector<LiveFlags>& at_starts,
                      Block& block) {
    const arch::MovableInstruction& last = routine.instructions[block.last];
    LiveFlags live;
    if (last.target != 0 && block.taken == kNone) live.read = binary.flags_needed_at(last.target);
    if (last.goes_on() && block.next == kNone && last.flow != arch::Flow::call) live.read = arch::kAllFlags;
    block.exit_needs_flags = live.any();
    for (const uint32_t successor : {block.next, block.taken}) {
        if (successor != kNone) live.add(at_starts[successor]);
    }
    if (last.flow == arch::Flow::call) live.returned = 0;
    if (last.flow == arch::Flow::stop || last.is_indirect_jump()) live.returned = arch::kAllFlags;
    block.without_flags = kNone;
    for (uint32_t id = block.last + 1; id-- > block.first;) {
        const arch::MovableInstruction& instruction = routine.instructions[id];
        live.read = (live.read & ~instruction.flags_set) | instruction.flags_read;
        live.returned &= ~instruction.flags_set;
        if (!live.any()) block.without_flags = id;
    }
    block.needs_flags = live.any();
    return live;
}

void find_needed_flags(const Routine& routine, Binary& binary, Blocks& blocks) {
    std::vector<LiveFlags> at_starts(blocks.all.size());
    for (bool has_changed = true; std::exchange(has_changed, false);) {
        for (size_t id = blocks.all.size(); id-- > 0;) {
            const LiveFlags live = trace_flags(routine, binary, at_starts, blocks.all[id]);
            has_changed |= std::exchange(at_starts[id], live) != live;
        }
    }
    blocks.labels_need_flags = routine.labels.empty() || routine.takes_own_address;
    for (const uint32_t label : routine.labels)
        blocks.labels_need_flags |= at_starts[blocks.holding(label)].read != 0;
}

}  // namespace

uint32_t Blocks::holding(uint32_t instruction) const {
    return std::ranges::lower_bound(all, instruction, {}, &Block::last) - all.begin();
}

Blocks cut_into_blocks(const Routine& routine, Binary& binary) {
    const std::vector<arch::MovableInstruction>& instructions = routine.instructions;
    std::vector<bool> starts(instructions.size() + 1);
    for (const uint32_t id : routine.entries) starts[id] = true;
    for (const uint32_t id : routine.labels) starts[id] = true;
    for (uint32_t id = 0; id < instructions.size(); ++id) {
        if (instructions[id].flow != arch::Flow::next) starts[id + 1] = true;
        if (const uint32_t target = routine.target_of(instructions[id]); target != kNone)
            starts[target] = true;
    }
    Blocks blocks;
    for (uint32_t id = 0; id < instructions.size(); ++id) {
        if (starts[id])
            blocks.all.push_back({.first = id,
                                  .is_entry = routine.entries.contains(id),
                                  .is_label = routine.labels.contains(id)});
        blocks.all.back().last = id;
    }
    for (uint32_t id = 0; id < blocks.all.size(); ++id) {
        Block& block = blocks.all[id];
        const arch::MovableInstruction& last = instructions[block.last];
        if (last.goes_on() && block.last + 1 < instructions.size() &&
            instructions[block.last + 1].address == last.end())
            block.next = id + 1;
        if (const uint32_t target = routine.target_of(last); target != kNone && last.flow != arch::Flow::call)
            block.taken = blocks.holding(target);
    }
    find_needed_flags(routine, binary, blocks);
    return blocks;
}

}  // namespace sepia::counting
