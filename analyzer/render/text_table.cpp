#include "analyzer/render/text_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "analyzer/render/characters.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/shorten.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr std::string_view kSpacing = "  ";
constexpr size_t kLevelWidth = 3;
constexpr std::string_view kIndentBelow = "    ";
constexpr size_t kMostWrappedLines = 3;
// The least room in which most names, and most phrases, can still be told when they are shortened.
constexpr size_t kRoomForName = 28;
constexpr size_t kRoomForPhrase = 40;

struct TextColumn {
    size_t source = 0;  // Its index in the table.
    const Column* column = nullptr;
    std::vector<std::string> cells;
    size_t width = 0;
    bool wraps = false;  // Only a line's last column can.

    bool is_number() const { return column->style < Style::text; }
    bool can_wrap() const { return column->style == Style::text && !column->tree; }
    size_t least_width() const {
        if (is_number()) return width;
        const size_t wanted = column->tree || column->style != Style::text ? 18 : 10;
        return std::min(width, std::max(wanted, display_width(column->title)));
    }
};

struct Place {
    uint32_t depth = 0;
    bool marked = false;
    bool has_elder = false;  // A sibling above it.
    bool has_younger = false;
};

void find_siblings(std::vector<Place>& places) {
    std::vector<size_t> path;
    for (size_t row = 0; row < places.size(); ++row) {
        for (; !path.empty() && places[path.back()].depth >= places[row].depth; path.pop_back()) {
            if (places[path.back()].depth > places[row].depth) continue;
            places[path.back()].has_younger = places[row].has_elder = true;
        }
        path.push_back(row);
    }
}

// The lines in front of each row's name. An only child stands straight below its parent, so that a deep
// stack does not run off the screen; beyond `width`, a count stands for the outer levels.
std::vector<std::string> tree_guides(const std::vector<Place>& places, size_t width) {
    std::vector<std::string> guides;
    std::vector<std::pair<uint32_t, size_t>> path;  // Depth, and the length of `rails` below that row.
    std::string rails;
    const size_t kept = std::max<size_t>(width / kLevelWidth, 3) * kLevelWidth;
    for (const Place& place : places) {
        while (!path.empty() && path.back().first >= place.depth) path.pop_back();
        rails.resize(path.empty() ? 0 : path.back().second);
        const bool branches = path.size() == 1 || (!path.empty() && (place.has_elder || place.has_younger));
        if (branches) rails += place.has_younger ? "|  " : "   ";
        path.emplace_back(place.depth, rails.size());

        std::string guide = rails.substr(rails.size() - std::min(rails.size(), kept));
        if (rails.size() > kept) {
            const size_t hidden = (rails.size() - kept) / kLevelWidth + 2;
            guide.replace(0, 2 * kLevelWidth, fmt::format("+{:<5}", hidden));
        }
        if (branches) guide.replace(guide.size() - kLevelWidth, 2, place.has_younger ? "|-" : "`-");
        guides.push_back(std::move(guide));
    }
    return guides;
}

// Narrows the columns of names, the widest first. If that is not enough, drops numbers from the right, and
// returns their titles.
std::vector<std::string> fit_columns(std::vector<TextColumn>& columns, size_t width) {
    std::vector<std::string> dropped;
    const auto total = [&columns](auto width_of) {
        size_t sum = 0;
        for (const TextColumn& column : columns) sum += std::invoke(width_of, column) + kSpacing.size();
        return sum - kSpacing.size();
    };
    while (total(&TextColumn::least_width) > width) {
        const auto last = std::find_if(columns.rbegin(), columns.rend(), std::mem_fn(&TextColumn::is_number));
        if (std::count_if(last, columns.rend(), std::mem_fn(&TextColumn::is_number)) <= 1) break;
        dropped.insert(dropped.begin(), printable(last->column->title));
        columns.erase(std::next(last).base());
    }
    // The name that a row is about gets about three times the room of the others.
    const auto excess = [](const TextColumn& column) {
        const bool leads = column.column->tree || column.column->style == Style::symbol ||
                           column.column->style == Style::command;
        return column.width > column.least_width() ? column.width * (leads ? 1 : 3) : 0;
    };
    for (TextColumn& column : columns) column.width = std::min(column.width, width);
    while (total(&TextColumn::width) > width) {
        TextColumn& widest = *std::max_element(columns.begin(), columns.end(), [&](auto& one, auto& other) {
            return excess(one) < excess(other);
        });
        if (excess(widest) == 0) break;
        --widest.width;
    }
    return dropped;
}

size_t natural_width(const std::vector<TextColumn>& columns) {
    size_t sum = 0;
    for (const TextColumn& column : columns) sum += column.width + kSpacing.size();
    return sum - kSpacing.size();
}

bool can_move_last(const std::vector<TextColumn>& columns) {
    return columns.size() > 1 && !columns.back().is_number() && !columns.back().column->tree;
}

// Whether the last column should go below the others: for its own sake, or to make room for them.
bool needs_own_line(const std::vector<TextColumn>& columns, size_t width) {
    if (!can_move_last(columns)) return false;
    std::vector<TextColumn> fitted;
    fitted.reserve(columns.size());
    for (const TextColumn& column : columns)
        fitted.push_back({column.source, column.column, {}, column.width});
    if (!fit_columns(fitted, width).empty() || natural_width(fitted) > width) return true;

    const TextColumn& last = columns.back();
    const size_t room = fitted.back().width;
    if (room >= (last.can_wrap() ? kRoomForPhrase : kRoomForName)) return false;
    const size_t cut = std::ranges::count_if(
        last.cells, [room](const std::string& cell) { return display_width(cell) > room; });
    return 4 * cut >= last.cells.size();
}

// Takes the columns that go on a second line. The one before the last goes too, where the first line is still
// too full and the last is a name.
std::vector<TextColumn> take_second_line(std::vector<TextColumn>& columns, size_t width) {
    std::vector<TextColumn> second;
    const auto move_last = [&] {
        second.insert(second.begin(), std::move(columns.back()));
        columns.pop_back();
    };
    if (!needs_own_line(columns, width)) return second;
    move_last();
    if (natural_width(columns) > width && can_move_last(columns) && !second.back().can_wrap()) move_last();
    return second;
}

void fit_cells(TextColumn& column, const std::vector<Place>& places) {
    const size_t width = column.width * (column.wraps ? kMostWrappedLines : 1);
    const std::vector<std::string> guides =
        column.column->tree ? tree_guides(places, column.width / 2) : std::vector<std::string>(places.size());
    std::vector<Name> names;
    for (size_t row = 0; row < places.size(); ++row) {
        names.push_back({column.cells[row], width - std::min(width, guides[row].size())});
    }
    column.cells = shorten(names, column.column->style);
    for (size_t row = 0; row < places.size(); ++row) column.cells[row].insert(0, guides[row]);
}

// Adds the line of these columns, and those that the last one wraps onto.
template <class CellOf>
void lay_out(const std::vector<TextColumn>& columns, CellOf cell_of, std::string line,
             std::vector<std::string>& lines) {
    const auto end_line = [&] {
        line.erase(line.find_last_not_of(' ') + 1);
        lines.push_back(std::move(line));
    };
    size_t start = line.size();
    for (const TextColumn& column : columns) {
        std::string cell = cell_of(column);
        if (column.wraps) {
            // It hangs below its first word, as code is indented.
            const size_t margin = std::min({cell.find_first_not_of(" |`-;"), cell.size(), column.width / 4});
            const std::vector<std::string_view> pieces =
                wrapped(std::string_view(cell).substr(margin), column.width - margin);
            line.append(cell, 0, margin);
            for (const std::string_view piece : std::span(pieces).first(pieces.size() - 1)) {
                line += piece;
                end_line();
                line.assign(start + margin, ' ');
            }
            cell = std::string(pieces.back());
        }
        const std::string padding(column.width - std::min(column.width, display_width(cell)), ' ');
        line += column.is_number() ? padding + cell : cell + padding;
        line += kSpacing;
        start += column.width + kSpacing.size();
    }
    end_line();
}

}  // namespace

std::string painted(std::string_view text, std::string_view rendition, const Screen& screen) {
    return screen.colour ? fmt::format("\033[{}m{}\033[0m", rendition, text) : std::string(text);
}

std::vector<size_t> write_text_table(const Table& table, Output& output) {
    std::vector<TextColumn> columns;
    for (size_t index = 0; index < table.columns.size(); ++index) {
        if (!table.columns[index].title.empty()) columns.push_back({index, &table.columns[index]});
    }
    std::vector<Place> places;
    for_each_row(table, [&](const Row& row) {
        places.push_back({row.depth, row.marked});
        for (TextColumn& column : columns) {
            const std::string cell = format_value(row.cells.at(column.source), column.column->style);
            column.cells.push_back(printable(cell.empty() ? column.column->missing : cell));
        }
        return true;
    });
    if (columns.empty() || places.empty()) return {};
    find_siblings(places);

    const Screen& screen = output.screen();
    const std::vector<std::string> guides = tree_guides(places, screen.width);
    for (TextColumn& column : columns) {
        column.width = display_width(printable(column.column->title));
        for (size_t row = 0; row < places.size(); ++row) {
            const size_t guide = column.column->tree ? guides[row].size() : 0;
            column.width = std::max({column.width, guide + display_width(column.cells[row]), 2 * guide});
        }
    }
    // Scripts read what goes into a pipe, a line a row.
    const bool is_narrow = screen.width < Screen().width;
    std::vector<TextColumn> below;
    if (is_narrow && screen.width > kRoomForName) below = take_second_line(columns, screen.width);
    const std::vector<std::string> dropped = fit_columns(columns, screen.width);
    if (!below.empty()) fit_columns(below, screen.width - kIndentBelow.size());
    TextColumn& last = (below.empty() ? columns : below).back();
    last.wraps = is_narrow && last.can_wrap() && last.width >= kRoomForName;
    for (std::vector<TextColumn>* line : {&columns, &below}) {
        for (TextColumn& column : *line) {
            if (!column.is_number()) fit_cells(column, places);
        }
    }

    size_t written = 0;
    const auto write = [&](auto cell_of, std::string_view rendition) {
        std::vector<std::string> lines;
        lay_out(columns, cell_of, "", lines);
        if (!below.empty()) lay_out(below, cell_of, std::string(kIndentBelow), lines);
        if (!below.empty() && lines.back().empty()) lines.pop_back();
        for (const std::string& line : lines)
            output.write((rendition.empty() ? line : painted(line, rendition, screen)) + "\n");
        written += lines.size();
    };
    write([](const TextColumn& column) { return printable(column.column->title); }, kFaint);
    std::vector<size_t> starts;
    for (size_t row = 0; row < places.size() && output.wants_more(); ++row) {
        starts.push_back(written);
        write([row](const TextColumn& column) { return column.cells[row]; }, places[row].marked ? kBold : "");
    }
    if (is_narrow && !dropped.empty()) {
        const std::string remark = "A wider screen also shows: " + text::join(dropped, ", ");
        for (const std::string_view line : wrapped(remark, screen.width))
            output.write(painted(line, kFaint, screen) + "\n");
    }
    return starts;
}

}  // namespace sepia::analyzer
