// The tables of paths, of blocks and of loops.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "analyzer/branch_records/listed_flow.h"
#include "analyzer/render/numbers.h"
#include "common/text/split.h"
#include "features/branches/report/tables.h"

namespace sepia::analyzer::branch_records {
namespace {

// "12-17", or the addresses where there are no lines.
std::string lines_of_block(const Sums& sums, const Block& block) {
    const Place& first = sums.places[block.start];
    const Place& last = sums.source_of(block);
    if (first.line == 0 && last.line == 0) return fmt::format("{:x}-{:x}", first.address, last.address);
    if (first.line == 0 || last.line == 0) return std::to_string(first.line + last.line);
    if (first.file != last.file) return short_line_of(first) + "-" + short_line_of(last);
    return first.line == last.line ? std::to_string(first.line) : fmt::format("{}-{}", first.line, last.line);
}

// It may begin in an inlined call, and go on after it.
Place start_in_host(const Sums& sums, const Block& block) {
    Place place = sums.places[block.start];
    place.function = sums.hosts[place.host].name;
    return place;
}

// In the order in which they ran.
std::vector<const Block*> blocks_of(const Sums& sums, const Path& path) {
    std::vector<const Block*> blocks{&sums.blocks[path.block]};
    for (uint32_t id = path.before; id != kNone; id = sums.paths[id].before)
        blocks.push_back(&sums.blocks[sums.paths[id].block]);
    std::ranges::reverse(blocks);
    return blocks;
}

// Those in which most backward branches were taken.
std::vector<FunctionKey> looping_functions(const Sums& sums, size_t most) {
    std::vector<uint64_t> counts(sums.hosts.size());
    for (const Branch& branch : sums.branches) {
        const Place& from = sums.places[branch.from];
        const Place& to = sums.places[branch.to];
        if (from.is_selected && from.host == to.host && to.address <= from.address &&
            sums.modules[from.module].row.kind != result::ModuleKind::kernel)
            counts[from.host] += branch.count;
    }
    std::vector<uint32_t> order(counts.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&counts](uint32_t host) { return counts[host]; });
    std::vector<FunctionKey> keys;
    for (const uint32_t host : order) {
        if (keys.size() < most && counts[host] != 0) keys.push_back(sums.hosts[host].key);
    }
    return keys;
}

Row loop_row(const Listing& listing, const Loop& loop, const LoopFlow& flow) {
    Place place{.address = listing.instructions[loop.head].address, .function = listing.name};
    if (loop.frame != kNone && listing.frames[loop.frame].file != kNone) {
        const ListedFrame& frame = listing.frames[loop.frame];
        place.function = frame.function;
        place.file = listing.files[frame.file].path;
        place.line = frame.line;
    }
    return {{flow.iterations, flow.exits, value_or_null(flow.trips()), hex_address(place.address),
             uint64_t{loop.depth}, place.function, listing.module, text_or_null(source_line_of(place)),
             short_line_of(place)}};
}

}  // namespace

Table path_table(const Sums& sums) {
    std::vector<const Path*> paths;
    double whole = 0;
    for (const Path& path : sums.paths) {
        if (path.count == 0 || !sums.source_of(sums.blocks[path.block]).is_selected) continue;
        paths.push_back(&path);
        whole += path.weight;
    }
    std::ranges::stable_sort(paths, std::greater{}, &Path::weight);
    const bool is_timed =
        std::ranges::any_of(paths, [](const Path* path) { return path->cycles.timed != 0; });
    Table table{"paths", between_count_and_place({{"cycles", is_timed ? "Cycles" : "", Style::real}})};
    table.columns.insert(table.columns.end(), {{"blocks"}, {"lines", "Through"}});
    for (const Path* path : paths) {
        const std::vector<const Block*> blocks = blocks_of(sums, *path);
        std::vector<std::string> ranges;
        std::vector<std::string> lines;
        for (const Block* block : blocks) {
            ranges.push_back(hex_address(sums.places[block->start].address) + "-" +
                             hex_address(sums.source_of(*block).address));
            lines.push_back(lines_of_block(sums, *block));
        }
        Row& row = table.rows.emplace_back(between_count_and_place(path->count, 100 * path->weight / whole,
                                                                   {value_or_null(path->cycles.mean())}, sums,
                                                                   start_in_host(sums, *blocks.front())));
        row.cells.insert(row.cells.end(), {ranges, text::join(lines, ", ")});
    }
    return table;
}

Table block_table(const Sums& sums, bool only_timed) {
    // An indirect branch or a return ends one block for each of its targets.
    std::map<std::pair<uint32_t, uint32_t>, Block> by_ends;
    Block whole;
    for (const Block& block : sums.blocks) {
        if (!sums.source_of(block).is_selected) continue;
        const auto ends = std::pair(block.start, sums.branches[block.branch].from);
        for (Block* sum :
             {&by_ends.try_emplace(ends, Block{block.start, block.branch}).first->second, &whole}) {
            sum->count += block.count;
            sum->cycles += block.cycles;
        }
    }
    std::vector<Block> blocks;
    for (const auto& [ends, block] : by_ends) {
        if (!only_timed || block.cycles.timed != 0) blocks.push_back(block);
    }
    std::ranges::stable_sort(blocks, std::greater{},
                             [](const Block& block) { return std::pair(block.cycles.sum, block.count); });
    Table table{"blocks", between_count_and_place({{"first"},
                                                   {"last"},
                                                   {"cycles", "Cycles", Style::real},
                                                   {"cycles_percent", "Of all", Style::percent}})};
    table.columns.push_back({"lines", "Through"});
    for (const Block& block : blocks) {
        const Place first = start_in_host(sums, block);
        Row& row = table.rows.emplace_back(between_count_and_place(
            block.count, percent_of(block.count, whole.count),
            {hex_address(first.address), hex_address(sums.source_of(block).address),
             value_or_null(block.cycles.mean()),
             block.cycles.timed == 0 ? Value() : Value(percent_of(block.cycles.sum, whole.cycles.sum))},
            sums, first));
        row.cells.emplace_back(lines_of_block(sums, block));
    }
    return table;
}

Table loop_table(const Parts& parts, const Sums& sums, const ListingOptions& options, size_t most_functions) {
    Table table{"loops",
                {{"iterations", "Iterations", Style::count},
                 {"exits", "Exits", Style::count},
                 {"trips", "Trips", Style::real},
                 {"head"},
                 {"depth"},
                 {"function", "Function", Style::symbol},
                 {"module"},
                 {"source_line"},
                 {"", "At", Style::path}}};
    for (const Listing& listing : make_listings(parts, looping_functions(sums, most_functions), options)) {
        const ListedFlow flow = flow_in(sums, listing);
        for (size_t id = 0; id < flow.loops.size(); ++id) {
            if (flow.loops[id].iterations != 0 && flow.loops[id].is_selected)
                table.rows.push_back(loop_row(listing, listing.loops[id], flow.loops[id]));
        }
    }
    std::ranges::stable_sort(table.rows, std::greater{},
                             [](const Row& row) { return std::get<uint64_t>(row.cells[0]); });
    return table;
}

}  // namespace sepia::analyzer::branch_records
