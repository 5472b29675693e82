#include "analyzer/render/text_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/characters.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/shorten.h"

namespace sepia::analyzer {
namespace {

constexpr std::string_view kSpacing = "  ";
constexpr size_t kLevelWidth = 3;

struct TextColumn {
    size_t source = 0;  // Its index in the table.
    const Column* column = nullptr;
    std::vector<std::string> cells;
    size_t width = 0;

    bool is_number() const { return column->style < Style::text; }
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

// Narrows the columns of names, the widest first. If that is not enough, drops numbers from the right.
void fit_columns(std::vector<TextColumn>& columns, size_t width) {
    const auto total = [&columns](auto width_of) {
        size_t sum = 0;
        for (const TextColumn& column : columns) sum += std::invoke(width_of, column) + kSpacing.size();
        return sum - kSpacing.size();
    };
    while (total(&TextColumn::least_width) > width) {
        const auto last = std::find_if(columns.rbegin(), columns.rend(), std::mem_fn(&TextColumn::is_number));
        if (std::count_if(last, columns.rend(), std::mem_fn(&TextColumn::is_number)) <= 1) break;
        columns.erase(std::next(last).base());
    }
    // The name that a row is about gets about three times the room of the others.
    const auto excess = [](const TextColumn& column) {
        const bool leads = column.column->tree || column.column->style == Style::symbol;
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
}

void fit_cells(TextColumn& column, const std::vector<Place>& places) {
    const std::vector<std::string> guides =
        column.column->tree ? tree_guides(places, column.width / 2) : std::vector<std::string>(places.size());
    std::vector<Name> names;
    for (size_t row = 0; row < places.size(); ++row) {
        names.push_back({column.cells[row], column.width - std::min(column.width, guides[row].size())});
    }
    column.cells = shorten(names, column.column->style);
    for (size_t row = 0; row < places.size(); ++row) column.cells[row].insert(0, guides[row]);
}

template <class CellOf>
std::string lay_out(const std::vector<TextColumn>& columns, CellOf cell_of) {
    std::string line;
    for (const TextColumn& column : columns) {
        const std::string cell = cell_of(column);
        const std::string padding(column.width - std::min(column.width, display_width(cell)), ' ');
        line += column.is_number() ? padding + cell : cell + padding;
        line += kSpacing;
    }
    line.erase(line.find_last_not_of(' ') + 1);
    return line;
}

}  // namespace

std::string painted(std::string_view text, std::string_view rendition, const Screen& screen) {
    return screen.colour ? fmt::format("\033[{}m{}\033[0m", rendition, text) : std::string(text);
}

void write_text_table(const Table& table, Output& output) {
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
    if (columns.empty() || places.empty()) return;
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
    fit_columns(columns, screen.width);
    for (TextColumn& column : columns) {
        if (!column.is_number()) fit_cells(column, places);
    }

    const auto title_of = [](const TextColumn& column) { return printable(column.column->title); };
    output.write(painted(lay_out(columns, title_of), kFaint, screen) + "\n");
    for (size_t row = 0; row < places.size() && output.wants_more(); ++row) {
        const std::string line =
            lay_out(columns, [row](const TextColumn& column) { return column.cells[row]; });
        output.write((places[row].marked ? painted(line, kBold, screen) : line) + "\n");
    }
}

}  // namespace sepia::analyzer
