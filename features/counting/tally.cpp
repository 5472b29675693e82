#include "features/counting/tally.h"

#include <algorithm>
#include <tuple>

#include "analyzer/code/loop_forest.h"

namespace sepia::counting {
namespace {

constexpr uint64_t kStepsOfADetour = 2;

// The graph has a node for each block, one for each table of jumps, and a last one for all that is outside.
class Tallier {
public:
    Tallier(const Layout& layout, std::span<const uint64_t> counters)
        : layout_(layout),
          routine_(layout.routine),
          blocks_(layout.blocks.all),
          counters_(counters),
          outside_(blocks_.size() + routine_.tables.size()),
          executions_(outside_ + 1),
          entered_(blocks_.size()),
          landed_(blocks_.size()),
          ways_from_(outside_ + 1),
          ways_to_(outside_ + 1) {}

    Tally count() && {
        add_up_copies();
        add_ways_without_counters();
        find_functions();
        analyzer::Graph graph(outside_ + 1);
        for (uint32_t from = 0; from <= outside_; ++from) {
            for (const auto& [to, times] : ways_from_[from]) {
                if (executions_[to] == 0 || (from != outside_ && executions_[from] == 0)) continue;
                graph[from].push_back(to);
                ways_to_[to][from] = times;
            }
        }
        forest_ = analyzer::find_loops(graph);
        for (const analyzer::GraphLoop& loop : forest_.loops) add_loop(loop);
        for (uint32_t id = 0; id < blocks_.size(); ++id) {
            if (executions_[id] != 0) add_block(id);
        }
        return std::move(tally_);
    }

private:
    const arch::MovableInstruction& first_of(uint32_t block) const {
        return routine_.instructions[blocks_[block].first];
    }
    const arch::MovableInstruction& last_of(uint32_t block) const {
        return routine_.instructions[blocks_[block].last];
    }
    uint32_t function_of(uint32_t block) const {
        return function_of_piece_[routine_.piece_of(first_of(block).address)];
    }

    void add_up_copies() {
        const std::vector<ByWay<uint64_t>> ways = solve_ways(layout_, counters_);
        for (uint32_t id = 0; id < ways.size(); ++id) {
            const Node& node = layout_.nodes[id];
            executions_[node.block] += ways[id][Way::body];
            entered_[node.block] += ways[id][Way::entry];
            landed_[node.block] += ways[id][Way::landing];
            for (const auto& [way, to] :
                 {std::pair(Way::onward, node.onward), std::pair(Way::branch, node.branch)}) {
                const bool is_jump = way == Way::branch || last_of(node.block).flow == arch::Flow::jump;
                if (to != kNone) {
                    ways_from_[node.block][layout_.nodes[to].block] += ways[id][way];
                } else if (is_jump) {
                    jumps_out_[node.block] += ways[id][way];
                }
            }
            for (const uint32_t counter : node.counters)
                tally_.added_steps += counter != 0 ? counters_[counter] : 0;
            tally_.added_steps += ways[id][Way::leaving] * kStepsOfADetour;
        }
    }

    void add_ways_without_counters() {
        std::vector<uint64_t> unreturned = executions_;
        for (uint32_t id = 0; id < blocks_.size(); ++id) {
            const Block& block = blocks_[id];
            if (routine_.starts_function(block.first) && entered_[id] != 0)
                ways_from_[outside_][id] = entered_[id];
            if (last_of(id).flow != arch::Flow::call || block.next == kNone || entered_[block.next] == 0 ||
                routine_.starts_function(blocks_[block.next].first))
                continue;
            unreturned[id] -= ways_from_[id][block.next] = std::min(entered_[block.next], executions_[id]);
        }
        for (const auto& [call, landing] : routine_.throws) {
            const uint32_t from = layout_.blocks.holding(call);
            const uint32_t to = layout_.blocks.holding(landing);
            if (unreturned[from] != 0 && entered_[to] != 0)
                ways_from_[from][to] += std::min(unreturned[from], entered_[to]);
        }
        for (const auto& [jump, table] : routine_.table_of_jump) {
            const uint32_t from = layout_.blocks.holding(jump);
            executions_[blocks_.size() + table] += ways_from_[from][blocks_.size() + table] =
                executions_[from];
        }
        for (uint32_t table = 0; table < routine_.tables.size(); ++table) {
            for (const uint32_t label : routine_.tables[table]) {
                const uint32_t to = layout_.blocks.holding(label);
                if (landed_[to] != 0) ways_from_[blocks_.size() + table][to] = landed_[to];
            }
        }
    }

    // A part belongs to the routine's first function.
    void find_functions() {
        for (const Piece& piece : routine_.pieces) {
            function_of_piece_.push_back(piece.is_part ? 0 : tally_.functions.size());
            if (!piece.is_part)
                tally_.functions.push_back(
                    {piece.start, entered_[layout_.blocks.holding(routine_.instruction_at(piece.start))]});
        }
        for (uint32_t from = 0; from < blocks_.size(); ++from) {
            for (const auto& [to, times] : ways_from_[from]) {
                if (to < blocks_.size() && routine_.starts_function(blocks_[to].first) &&
                    function_of(to) != function_of(from))
                    tally_.functions[function_of(to)].calls += times;
            }
        }
    }

    uint64_t times_leaving(const analyzer::GraphLoop& loop, uint32_t node) const {
        uint64_t staying = 0;
        for (const auto& [to, times] : ways_from_[node]) staying += loop.holds(to) ? times : 0;
        return executions_[node] - std::min(staying, executions_[node]);
    }

    void add_loop(const analyzer::GraphLoop& loop) {
        const uint32_t head =
            *std::ranges::max_element(loop.entries, {}, [&](uint32_t node) { return executions_[node]; });
        Tally::Loop counted{{.outer = loop.outer + 1, .iterations = executions_[head]}};
        for (const uint32_t entry : loop.entries) {
            for (const auto& [from, times] : ways_to_[entry])
                counted.row.entries += loop.holds(from) ? 0 : times;
        }
        const auto closes = [&](uint32_t node) { return ways_from_[node].contains(head); };
        const auto tests = [&](uint32_t node) {
            return node < blocks_.size() && last_of(node).flow == arch::Flow::branch &&
                   (!loop.holds(blocks_[node].next) || !loop.holds(blocks_[node].taken));
        };
        // One that tests only at its top passes there once more than it goes round.
        if (tests(head) &&
            std::ranges::none_of(loop.nodes, [&](uint32_t node) { return closes(node) && tests(node); }))
            counted.row.iterations -= times_leaving(loop, head);
        const uint32_t test = *std::ranges::max_element(loop.nodes, {}, [&](uint32_t node) {
            return std::tuple(node < blocks_.size(), forest_.loop_of[node] == tally_.loops.size(),
                              tests(node), closes(node), executions_[node]);
        });
        const uint32_t first = head < blocks_.size() ? head : loop.nodes.front();
        counted.row.function = function_of(first);
        counted.row.head = first_of(first).address;
        counted.test = last_of(test).address;
        tally_.loops.push_back(counted);
    }

    void add_work(uint32_t id, result::CountedBlock& row) const {
        const arch::MovableInstruction& instruction = routine_.instructions[id];
        const arch::Operation& operation = instruction.operation;
        const bool is_fixed = instruction.amount == arch::Amount::fixed;
        const uint64_t amount = is_fixed ? row.executions : counters_[layout_.amounts.at(id)];
        const auto scaled = [&](uint64_t whole) { return whole * amount / instruction.lanes; };
        const auto bytes = [&](uint64_t whole) {
            return instruction.masks_bytes ? scaled(whole) : whole * row.executions;
        };
        using enum arch::NumberKind;
        (operation.kind == single             ? row.single_flops
         : operation.kind == double_precision ? row.double_flops
         : operation.is_floating()            ? row.other_flops
                                              : row.integer_operations) += scaled(operation.operations);
        row.bytes_loaded += bytes(operation.bytes_loaded);
        row.bytes_stored += bytes(operation.bytes_stored);
    }

    void add_block(uint32_t id) {
        const Block& block = blocks_[id];
        const arch::MovableInstruction& last = last_of(id);
        result::CountedBlock row{.function = function_of(id),
                                 .loop = forest_.loop_of[id] + 1,
                                 .start = first_of(id).address,
                                 .size = static_cast<uint32_t>(last.end() - first_of(id).address),
                                 .instructions = block.last - block.first + 1,
                                 .executions = executions_[id]};
        std::pair<bool, uint32_t> widest;
        for (uint32_t instruction = block.first; instruction <= block.last; ++instruction) {
            add_work(instruction, row);
            const arch::Operation& operation = routine_.instructions[instruction].operation;
            widest = std::max(widest, {operation.is_floating(), operation.vector_bits});
        }
        row.vector_bits = widest.second;
        tally_.blocks.push_back(row);
        const auto out = jumps_out_.find(id);
        const uint64_t calls = last.flow == arch::Flow::call ? executions_[id]
                               : out != jumps_out_.end()     ? out->second
                                                             : 0;
        if (calls != 0) tally_.calls.push_back({{row.function, last.end() - 1, calls}, last.target});
    }

    const Layout& layout_;
    const Routine& routine_;
    const std::vector<Block>& blocks_;
    std::span<const uint64_t> counters_;
    uint32_t outside_;
    std::vector<uint64_t> executions_;
    std::vector<uint64_t> entered_;
    std::vector<uint64_t> landed_;
    std::vector<std::map<uint32_t, uint64_t>> ways_from_;
    std::vector<std::map<uint32_t, uint64_t>> ways_to_;
    std::map<uint32_t, uint64_t> jumps_out_;
    std::vector<uint32_t> function_of_piece_;
    analyzer::LoopForest forest_;
    Tally tally_;
};

}  // namespace

Tally tally(const Layout& layout, std::span<const uint64_t> counters) {
    return Tallier(layout, counters).count();
}

}  // namespace sepia::counting
