#include "features/terminal/views/code_panes.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/numbers.h"
#include "analyzer/reports/annotated.h"
#include "common/os/files.h"
#include "common/text/split.h"
#include "features/terminal/views/function_rows.h"

namespace sepia::terminal {
namespace {

constexpr int kShareWidth = 7;
constexpr int kRoomForBothShares = 58;
constexpr uint32_t kMostRails = 4;

struct CodeRow {
    std::string place;  // A line's number, or an address.
    std::string text;
    bool is_faint = false;
    bool is_linked = false;
};

void draw_pane(const CodePanes& panes, const Pane& pane, std::span<const CodeAmount> amounts,
               const char* place_title, const std::string& title,
               const std::function<CodeRow(size_t)>& row_of) {
    const Area& area = pane.area;
    pane.scroll.fit(amounts.size(), area.height() - 1);
    std::vector<CodeRow> rows;
    int place_width = columns_of(place_title);
    for (size_t id = pane.scroll.top(); id < pane.scroll.end(); ++id)
        place_width = std::max(place_width, columns_of(rows.emplace_back(row_of(id)).place));

    Area rest = area;
    const Area selves = rest.take_left(area.width() < kRoomForBothShares ? 0 : kShareWidth);
    const Area totals = rest.take_left(kShareWidth);
    const Area places = rest.take_left(place_width + 1);
    rest.take_left(1);
    selves.put_before(kShareWidth, 0, "Self", Look::faint);
    totals.put_before(kShareWidth, 0, "Total", Look::faint);
    places.put_before(places.width(), 0, place_title, Look::faint);
    rest.put_clipped(0, 0, title, pane.is_active ? Look::strong : Look::faint);
    int y = 0;
    for (const CodeRow& row : rows) {
        const size_t id = pane.scroll.top() + y++;
        for (const auto& [column, amount] :
             {std::pair(selves, amounts[id].self), std::pair(totals, amounts[id].total)}) {
            const double percent = percent_of(amount.weight, panes.all);
            if (amount.weight != 0)
                column.put_before(kShareWidth, y, format_percent(percent), look_of_share(percent));
        }
        places.put_before(places.width(), y, row.place, Look::faint);
        const bool is_found = panes.search.matches(text::lower_case(row.text));
        rest.put(0, y, row.text, is_found ? Look::match : row.is_faint ? Look::faint : Look::plain);
        if (pane.is_active && id == pane.scroll.cursor()) {
            area.mark_row(y);
        } else if (row.is_linked) {
            area.mark_row(y, Look::linked);
        }
    }
}

// In a narrow pane, a level of indentation takes one column in place of four.
std::string squeezed(const std::string& line) {
    const size_t margin = std::min(line.find_first_not_of(' '), line.size());
    return line.substr(margin - (margin + 3) / 4);
}

std::string last_digits(uint64_t address, bool is_narrow) {
    return is_narrow ? fmt::format("{:04x}", address & 0xFFFF) : fmt::format("{:x}", address);
}

}  // namespace

std::string instruction_text(const Listing& listing, size_t id) {
    const Instruction& instruction = listing.instructions[id];
    const std::string text = instruction.text.empty() ? "?" : instruction.text;
    if (!instruction.target_name.empty())
        return text.substr(0, text.find(' ')) + " " + instruction.target_name;
    return instruction.target == kNone ? text : text + (instruction.target <= id ? " ^" : " v");
}

void CodePanes::draw_source(const Pane& pane) const {
    const Listing& listing = *code.listing;
    const bool is_narrow = pane.area.width() < kRoomForBothShares;
    const size_t cursor = std::min(pane.scroll.cursor(), listing.lines.size() - 1);
    draw_pane(*this, pane, code.weights.lines, "Line",
              os::base_name(listing.files[listing.lines[cursor].file].path), [&](size_t id) {
                  const ListedLine& row = listing.lines[id];
                  return CodeRow{std::to_string(row.number), is_narrow ? squeezed(row.text) : row.text, false,
                                 id == line};
              });
}

void CodePanes::draw_assembly(const Pane& pane) const {
    const Listing& listing = *code.listing;
    const bool is_narrow = pane.area.width() < kRoomForBothShares;
    const auto piece = std::ranges::find_if(listing.pieces,
                                            [&](const Piece& one) { return one.end > pane.scroll.cursor(); });
    const std::string title =
        piece == listing.pieces.end() ? "" : (piece->is_host ? "inlined in " : "") + piece->name;
    draw_pane(*this, pane, code.weights.instructions, is_narrow ? "Addr" : "Address", title, [&](size_t id) {
        const Instruction& row = listing.instructions[id];
        // A rail runs down each loop that the row is in.
        const std::string rails(row.loop == kNone ? 0 : std::min(listing.loops[row.loop].depth, kMostRails),
                                '|');
        return CodeRow{last_digits(row.address, is_narrow),
                       rails + (is_narrow || rails.empty() ? "" : " ") + instruction_text(listing, id),
                       !row.in_function, line != kNone && row.line == line};
    });
}

std::vector<std::string> describe_line(const WeighedCode& code, size_t id, uint64_t all) {
    const Listing& listing = *code.listing;
    const ListedLine& line = listing.lines[id];
    std::vector<std::string> lines{std::string(text::trim(line.text)),
                                   fmt::format("{}:{}", listing.files[line.file].path, line.number)};
    const auto& calls = code.weights.inlined_calls;
    for (auto call = calls.lower_bound({id, ""}); call != calls.end() && call->first.first == id; ++call) {
        if (call->second.total.weight == 0) continue;
        lines.push_back(fmt::format("{} in the inlined {}",
                                    format_percent(percent_of(call->second.total.weight, all)),
                                    call->first.second));
    }
    return lines;
}

std::vector<std::string> describe_instruction(const Listing& listing, size_t id) {
    const Instruction& instruction = listing.instructions[id];
    std::vector<std::string> lines{
        fmt::format("{:#x}  {}", instruction.address, instruction_text(listing, id))};
    for (uint32_t frame = instruction.frame; frame != kNone; frame = listing.frames[frame].inlined_at)
        lines.push_back(fmt::format("{} {}", listing.frames[frame].function, short_place(listing, frame)));
    return lines;
}

}  // namespace sepia::terminal
