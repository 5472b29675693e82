#include "features/advice/hot_loops.h"

namespace sepia::analyzer::advice {
namespace {

bool leads_to_root(const Listing& listing, uint32_t id) {
    while (id + 1 < listing.instructions.size() && listing.instructions[id].flow == Flow::next) ++id;
    const Instruction& last = listing.instructions[id];
    return last.flow == Flow::call && last.target_name.starts_with("sqrt");
}

void follow_turn(const Listing& listing, uint32_t id, HotLoop& loop) {
    const std::vector<Instruction>& code = listing.instructions;
    const auto is_within = [&](uint32_t next) { return next < code.size() && code[next].loop == id; };
    const Loop& listed = listing.loops[id];
    std::vector<uint32_t> turn;
    uint32_t at = listed.head;
    for (size_t steps = 0; is_within(at) && steps <= listed.last - listed.first; ++steps) {
        const Instruction& instruction = code[at];
        const bool is_branch = instruction.flow == Flow::branch;
        uint32_t next = at + 1;
        if (instruction.flow == Flow::jump) {
            next = instruction.target;
        } else if (is_branch && is_within(next) && is_within(instruction.target)) {
            if (leads_to_root(listing, next)) {
                next = instruction.target;
            } else if (!leads_to_root(listing, instruction.target)) {
                return;
            }
            loop.guards_root = true;
        } else if (is_branch || instruction.flow == Flow::next) {
            turn.push_back(at);
            if (is_branch && !is_within(next)) next = instruction.target;
        } else {
            return;
        }
        at = next;
        if (at != listed.head) continue;
        loop.turn = std::move(turn);
        return;
    }
}

}  // namespace

OwnLine HotCode::line_of(uint32_t frame) const {
    std::optional<OwnLine> innermost;
    for (; frame != kNone; frame = listing.frames[frame].inlined_at) {
        const ListedFrame& listed = listing.frames[frame];
        const std::string path = listed.file == kNone ? "" : listing.files[listed.file].path;
        OwnLine line{listed.function, source_line_text(path, listed.line)};
        const result::Function row{.name = listed.function};
        if (!own.is_system(function.module, &row, path)) return line;
        if (!innermost) innermost = line;
    }
    return innermost.value_or(OwnLine{function.name, ""});
}

HotCode study_code(const HotFunction& function, const Listing& listing, const OwnCode& own) {
    HotCode code{function, listing, own, std::vector<Amount>(listing.instructions.size()),
                 std::vector<HotLoop>(listing.loops.size())};
    for (size_t id = 0; id < listing.instructions.size(); ++id) {
        const auto sampled = function.by_address.find(listing.instructions[id].address);
        if (sampled == function.by_address.end()) continue;
        code.times[id] = sampled->second;
        for (uint32_t loop = listing.instructions[id].loop; loop != kNone; loop = listing.loops[loop].outer)
            code.loops[loop].time += sampled->second;
    }
    for (const Loop& loop : listing.loops) {
        if (loop.outer != kNone) code.loops[loop.outer].is_innermost = false;
    }
    for (uint32_t id = 0; id < code.loops.size(); ++id) {
        HotLoop& loop = code.loops[id];
        if (!loop.is_innermost) continue;
        follow_turn(listing, id, loop);
        std::vector<arch::PlacedCode> turn;
        turn.reserve(loop.turn.size());
        for (const uint32_t at : loop.turn)
            turn.push_back({listing.instructions[at].address, listing.instructions[at].bytes});
        loop.shape = arch::shape_of_loop(turn);
    }
    return code;
}

}  // namespace sepia::analyzer::advice
