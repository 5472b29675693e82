#include "analyzer/branch_records/listed_flow.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "analyzer/branch_records/stored_records.h"
#include "analyzer/render/numbers.h"
#include "common/text/split.h"

namespace sepia::analyzer::branch_records {
namespace {

// With fewer, a mean is off by a third or more.
constexpr uint64_t kLeastExits = 10;
constexpr size_t kTargetsInWords = 4;

class FlowTracer {
public:
    FlowTracer(const Sums& sums, const Listing& listing)
        : sums_(sums),
          code_(listing.instructions),
          listing_(listing),
          flow_{std::vector<InstructionFlow>(code_.size()), std::vector<LoopFlow>(listing.loops.size())} {
        for (const Module& module : sums.modules)
            is_own_module_.push_back(module.identity == listing.key.module);
        for (uint32_t id = 0; id < code_.size(); ++id) {
            if (!code_[id].bytes.empty()) by_address_.emplace(code_[id].address, id);
        }
    }

    ListedFlow trace() {
        for (const Branch& branch : sums_.branches) add_branch(branch);
        for (const Block& block : sums_.blocks) add_block(block);
        for (InstructionFlow& flow : flow_.instructions)
            std::ranges::stable_sort(flow.targets, std::greater{}, &SeenTarget::count);
        for (size_t id = 0; id < flow_.loops.size(); ++id)
            flow_.loops[id].iterations = flow_.instructions[listing_.loops[id].head].executions;
        return std::move(flow_);
    }

private:
    uint32_t instruction_at(uint32_t place) const {
        if (!is_own_module_[sums_.places[place].module]) return kNone;
        const auto found = by_address_.find(sums_.places[place].address);
        return found == by_address_.end() ? kNone : found->second;
    }

    // None for an interrupt, which has a record too.
    uint32_t source_of(const Branch& branch) const {
        uint32_t id = instruction_at(branch.from);
        if (id == kNone) return kNone;
        // AMD names the comparison that it fused with a branch.
        if (code_[id].flow == Flow::next && id + 1 < code_.size() && code_[id + 1].flow == Flow::branch) ++id;
        const Instruction& source = code_[id];
        const bool fits = source.flow != Flow::next &&
                          (source.target == kNone || source.target == instruction_at(branch.to));
        return fits ? id : kNone;
    }

    void add_branch(const Branch& branch) {
        const uint32_t id = source_of(branch);
        if (id == kNone || branch.count == 0) return;
        const Instruction& source = code_[id];
        InstructionFlow& flow = flow_.instructions[id];
        flow.taken += branch.count;
        flow.predictions += branch.predictions;
        for (uint32_t loop = source.loop; loop != kNone; loop = listing_.loops[loop].outer)
            flow_.loops[loop].is_selected |= sums_.places[branch.from].is_selected;
        if (source.flow != Flow::call && source.flow != Flow::jump) return;
        if (arch::decode_instructions(source.bytes, source.address, true).front().target) return;
        const Place& target = sums_.places[branch.to];
        const uint32_t within = source.flow == Flow::jump ? instruction_at(branch.to) : kNone;
        if (within != kNone) flow_.instructions[within].is_table_target = true;
        flow.targets.push_back(
            {within != kNone ? fmt::format("{:#x}", target.address) : sums_.hosts[target.host].name,
             branch.count});
    }

    void add_block(const Block& block) {
        const Branch& branch = sums_.branches[block.branch];
        const uint32_t first = instruction_at(block.start);
        const uint32_t last = source_of(branch);
        if (first == kNone || last == kNone || first > last) return;
        // Anything else would have left a record of its own.
        const auto falls_through = [](const Instruction& one) {
            return one.flow == Flow::next || one.flow == Flow::branch;
        };
        if (!std::all_of(code_.begin() + first, code_.begin() + last, falls_through)) return;
        for (uint32_t id = first; id <= last; ++id) {
            flow_.instructions[id].executions += block.count;
            if (id != last) add_exits(id, id + 1, block.count);
        }
        flow_.instructions[last].exits += block.count;
        flow_.instructions[last].cycles += block.cycles;
        if (code_[last].flow != Flow::call) add_exits(last, instruction_at(branch.to), block.count);
    }

    void add_exits(uint32_t from, uint32_t to, uint64_t count) {
        for (uint32_t loop = code_[from].loop; loop != kNone && !holds(loop, to);
             loop = listing_.loops[loop].outer)
            flow_.loops[loop].exits += count;
    }

    bool holds(uint32_t loop, uint32_t instruction) const {
        uint32_t inner = instruction == kNone ? kNone : code_[instruction].loop;
        while (inner != kNone && inner != loop) inner = listing_.loops[inner].outer;
        return inner == loop;
    }

    const Sums& sums_;
    const std::vector<Instruction>& code_;
    const Listing& listing_;
    ListedFlow flow_;
    std::vector<bool> is_own_module_;
    std::unordered_map<uint64_t, uint32_t> by_address_;
};

}  // namespace

std::optional<double> LoopFlow::trips() const {
    return exits < kLeastExits ? std::nullopt : std::optional(static_cast<double>(iterations) / exits);
}

ListedFlow flow_in(const Sums& sums, const Listing& listing) {
    return FlowTracer(sums, listing).trace();
}

std::vector<ListedFlow> flows_in(const Parts& parts, const Query& query, std::span<const Listing> listings) {
    std::vector<ListedFlow> flows;
    if (!has_records(parts)) return flows;
    const Sums sums = add_up(parts, query);
    for (const Listing& listing : listings) flows.push_back(flow_in(sums, listing));
    return flows;
}

std::string branch_words(const Instruction& instruction, const InstructionFlow& flow) {
    std::vector<std::string> words;
    if (instruction.flow == Flow::branch && flow.executions != 0) {
        words.push_back(fmt::format("taken {} of {}", format_percent(percent_of(flow.exits, flow.executions)),
                                    format_count(flow.executions)));
    } else if (flow.taken != 0) {
        words.push_back("taken " + counted(flow.taken, "time"));
    }
    if (flow.predictions.wrong != 0)
        words.push_back(format_percent(percent_of(flow.predictions.wrong, flow.predictions.known)) +
                        " missed");
    if (const auto cycles = flow.cycles.mean()) words.push_back(fmt::format("{:.1f} cycles", *cycles));
    return text::join(words, ", ");
}

std::vector<std::string> target_words(const InstructionFlow& flow) {
    std::vector<std::string> words;
    uint64_t rest = flow.taken;
    for (const SeenTarget& target : flow.targets) {
        if (words.size() == kTargetsInWords && flow.targets.size() > kTargetsInWords + 1) {
            words.push_back(fmt::format("{} to {} others", format_percent(percent_of(rest, flow.taken)),
                                        flow.targets.size() - kTargetsInWords));
            break;
        }
        words.push_back(format_percent(percent_of(target.count, flow.taken)) + " to " + target.name);
        rest -= target.count;
    }
    return words;
}

std::string trip_words(const LoopFlow& flow) {
    const std::optional<double> trips = flow.trips();
    return trips ? fmt::format("{:.1f} trips", *trips) : "";
}

}  // namespace sepia::analyzer::branch_records
