#include "analyzer/reports/asm.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/numbers.h"
#include "common/elf/elf_file.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr size_t kContextInstructions = 4;
constexpr size_t kLoopShownWhole = 80;
constexpr size_t kTextWidth = 82;
constexpr size_t kNameWidth = 32;
constexpr uint32_t kDeepestRail = 6;

std::vector<Column> columns(const Series& series) {
    std::vector<Column> all = amount_columns(series);
    all.insert(all.end(), {{"", "Address", Style::count},
                           {"", "Code"},
                           {"function"},
                           {"module"},
                           {"symbol"},
                           {"address"},
                           {"bytes"},
                           {"instruction"},
                           {"target"},
                           {"target_name"},
                           {"is_jump_target"},
                           {"loop"},
                           {"in_function"},
                           {"source_file"},
                           {"source_line"},
                           {"source_text"},
                           {"frames"}});
    return all;
}

std::vector<Column> flow_columns() {
    return {{"executions"},   {"taken"},           {"taken_percent"}, {"mispredicted"},
            {"block_cycles"}, {"is_table_target"}, {"targets"}};
}

void add_flow_cells(const Instruction& instruction, const branch_records::InstructionFlow& flow, Row& row) {
    const bool has_share = instruction.flow == Flow::branch && flow.executions != 0;
    std::vector<std::string> targets;
    for (const auto& [name, count] : flow.targets) targets.push_back(fmt::format("{} {}", count, name));
    row.cells.insert(row.cells.end(),
                     {flow.executions, instruction.flow == Flow::next ? Value() : Value(flow.taken),
                      has_share ? Value(percent_of(flow.exits, flow.executions)) : Value(),
                      flow.predictions.known == 0 ? Value() : Value(flow.predictions.wrong),
                      value_or_null(flow.cycles.mean()), flow.is_table_target, targets});
}

bool is_table_target(const Annotated& annotated, uint32_t id) {
    return annotated.flow != nullptr && annotated.flow->instructions[id].is_table_target;
}

// The weights that decide what is shown: of a host, only the function's own instructions count.
std::vector<CodeAmount> own_amounts(const Annotated& annotated) {
    std::vector<CodeAmount> amounts = annotated.weights.instructions;
    for (size_t id = 0; id < amounts.size(); ++id) {
        if (!annotated.listing.instructions[id].in_function) amounts[id] = {};
    }
    return amounts;
}

// A short loop is read as a whole.
void show_hot_loops(const Annotated& annotated, std::vector<bool>& shown) {
    const Listing& listing = annotated.listing;
    for (uint32_t id = 0; id < listing.loops.size(); ++id) {
        const auto first = shown.begin() + listing.loops[id].first;
        const auto end = shown.begin() + listing.loops[id].last + 1;
        const bool is_hot =
            annotated.weights.loops[id].total.weight * 10 > annotated.weights.function.total.weight;
        if (is_hot && static_cast<size_t>(end - first) <= kLoopShownWhole &&
            std::find(first, end, true) != end)
            std::fill(first, end, true);
    }
}

class TextRows {
public:
    TextRows(const Annotated& annotated, std::vector<Row>& rows)
        : annotated_(annotated),
          listing_(annotated.listing),
          rows_(rows),
          announced_(listing_.loops.size()) {}

    void add_piece(const Piece& piece, const std::vector<bool>& shown) {
        uint32_t next = kNone;
        for (uint32_t id = piece.first; id < piece.end; ++id) {
            if (!shown[id]) continue;
            if (next == kNone) add({}, "", 0, piece.name + ":");
            if (id != next) frame_ = kNone;
            if (id != (next == kNone ? piece.first : next)) add({}, "...", 0, "");
            add_instruction(id);
            next = id + 1;
        }
        if (next != kNone && next != piece.end) add({}, "...", 0, "");
    }

private:
    // A rail runs down each loop that the row is in.
    void add(const CodeAmount& amount, const std::string& address, uint32_t depth, const std::string& text) {
        const std::string rails(std::min(depth, kDeepestRail), '|');
        std::vector<Value>& cells = rows_.emplace_back(amount_row(annotated_, amount)).cells;
        cells.insert(cells.end(), {address, clipped(rails.empty() ? text : rails + " " + text, kTextWidth)});
    }

    void announce(uint32_t id) {
        if (id == kNone || announced_[id]) return;
        announced_[id] = true;
        const Loop& loop = listing_.loops[id];
        announce(loop.outer);
        const auto share = [&](const Amount& amount) {
            return format_percent(percent_of(amount.weight, annotated_.series.selected.weight));
        };
        const CodeAmount& amount = annotated_.weights.loops[id];
        const std::string trips = annotated_.flow == nullptr ? "" : trip_words(annotated_.flow->loops[id]);
        add({}, "", loop.depth - 1,
            fmt::format("Loop {}: {} self, {} total{}", id + 1, share(amount.self), share(amount.total),
                        trips.empty() ? "" : ", " + trips));
        frame_ = kNone;
    }

    // The line of the listed function, then the inlined one that the code comes from.
    void add_source(const Instruction& instruction, uint32_t depth) {
        const auto source = [&](uint32_t frame) {
            return short_place(listing_, frame) + "  " + std::string(text::trim(listing_.frames[frame].text));
        };
        const auto outermost = [&](uint32_t frame) {
            while (frame != kNone && listing_.frames[frame].inlined_at != kNone)
                frame = listing_.frames[frame].inlined_at;
            return frame;
        };
        const uint32_t outer = outermost(instruction.frame);
        const uint32_t frame = listing_.inlined ? instruction.frame : outer;
        if (frame == frame_ || short_place(listing_, frame).empty()) return;
        if ((frame == outer || outer != outermost(frame_)) && !short_place(listing_, outer).empty())
            add({}, "", depth, "; " + source(outer));
        if (frame != outer)
            add({}, "", depth,
                fmt::format(";   inlined {}, {}", clipped(listing_.frames[frame].function, kNameWidth),
                            source(frame)));
        frame_ = frame;
    }

    void add_instruction(uint32_t id) {
        const Instruction& instruction = listing_.instructions[id];
        const uint32_t depth = instruction.loop == kNone ? 0 : listing_.loops[instruction.loop].depth;
        announce(instruction.loop);
        add_source(instruction, depth);
        std::string text = "    " + (instruction.text.empty() ? "?" : instruction.text);
        if (!instruction.target_name.empty()) {
            text += " <" + instruction.target_name + ">";
        } else if (instruction.target != kNone) {
            text += instruction.target <= id ? " ^" : " v";
        }
        const CodeAmount& amount = annotated_.weights.instructions[id];
        const char* mark = is_table_target(annotated_, id) ? "* " : instruction.is_target ? "> " : "";
        add(amount, fmt::format("{}{:#x}", mark, instruction.address), depth, text);
        rows_.back().marked = amount.total.weight * 20 > annotated_.weights.function.total.weight;
        if (annotated_.flow == nullptr) return;
        const branch_records::InstructionFlow& flow = annotated_.flow->instructions[id];
        if (const std::string words = branch_words(instruction, flow); !words.empty())
            add({}, "", depth, "      = " + words);
        for (const std::string& words : target_words(flow)) add({}, "", depth, "      = " + words);
    }

    const Annotated& annotated_;
    const Listing& listing_;
    std::vector<Row>& rows_;
    std::vector<bool> announced_;
    uint32_t frame_ = kNone;
};

Row data_row(const Annotated& annotated, const Piece& piece, uint32_t id) {
    const Listing& listing = annotated.listing;
    const Instruction& instruction = listing.instructions[id];
    const auto or_null = [](const std::string& text) { return text.empty() ? Value() : Value(text); };
    const auto address = [&](uint32_t of) {
        return of == kNone ? "" : fmt::format("{:#x}", listing.instructions[of].address);
    };
    const auto path = [&](const ListedFrame& frame) {
        return frame.file == kNone ? "" : listing.files[frame.file].path;
    };

    std::vector<std::string> frames;
    ListedFrame innermost;
    for (uint32_t at = instruction.frame; at != kNone; at = listing.frames[at].inlined_at) {
        const ListedFrame& frame = listing.frames[at];
        if (!listing.inlined && frame.inlined_at != kNone) continue;
        if (frames.empty()) innermost = frame;
        frames.push_back(frame.file == kNone
                             ? frame.function
                             : fmt::format("{} at {}:{}", frame.function, path(frame), frame.line));
    }
    Row row = amount_row(annotated, annotated.weights.instructions[id]);
    row.cells.insert(
        row.cells.end(),
        {Value(), Value(), listing.name, listing.module, piece.name, address(id),
         or_null(elf::to_hex(instruction.bytes)), or_null(instruction.text),
         or_null(address(instruction.target)), or_null(instruction.target_name),
         instruction.is_target || is_table_target(annotated, id),
         instruction.loop == kNone ? Value() : Value(uint64_t{instruction.loop} + 1), instruction.in_function,
         or_null(path(innermost)), innermost.line == 0 ? Value() : Value(uint64_t{innermost.line}),
         or_null(innermost.text), frames});
    if (annotated.flow != nullptr) add_flow_cells(instruction, annotated.flow->instructions[id], row);
    return row;
}

// Missing text is worth a word only for the function's own file, but wrong text is for any.
void add_warnings(const Listing& listing, Notes& notes) {
    for (const std::string& problem : listing.code_problems)
        notes.push_back(
            {"Only sampled addresses are shown where the code is missing. " + problem, Severity::warning});
    for (uint32_t id = 0; id < listing.files.size(); ++id) {
        const ListedFile& file = listing.files[id];
        if (!file.problem.empty() && (id == 0 || !file.read_from.empty()))
            notes.push_back({file.problem, warning_if(!file.read_from.empty())});
    }
}

void add_rows(const Annotated& annotated, std::vector<Row>& rows, Notes& notes) {
    const std::vector<CodeAmount> amounts = own_amounts(annotated);
    std::vector<bool> shown = rows_to_show(annotated, amounts, kContextInstructions);
    if (annotated.is_text() && !annotated.request.limit) show_hot_loops(annotated, shown);
    TextRows text(annotated, rows);
    for (const Piece& piece : annotated.listing.pieces) {
        if (annotated.is_text()) text.add_piece(piece, shown);
        for (uint32_t id = piece.first; id < piece.end && !annotated.is_text(); ++id) {
            if (shown[id]) rows.push_back(data_row(annotated, piece, id));
        }
    }
    add_warnings(annotated.listing, notes);
    if (annotated.flow != nullptr && annotated.is_text()) {
        notes.emplace_back(
            "= is from branch records; cycles are since the branch taken before. * marks where a jump "
            "through a table led.");
    }
    note_left_out(annotated, amounts, shown, "instruction", notes);
}

}  // namespace

Report asm_report(const Parts& parts, const Request& request, const CodeOptions& own) {
    return annotated_report(parts, request, own,
                            {"asm", "Assembly", columns, add_rows, true, flow_columns()});
}

}  // namespace sepia::analyzer
