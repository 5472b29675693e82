#include "cli/vtune/sheet.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analyzer/render/characters.h"
#include "analyzer/render/csv.h"
#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::cli::vtune {
namespace {

using analyzer::Column;
using analyzer::Row;
using analyzer::Style;
using analyzer::Value;

bool is_figure(const Column& column) {
    return column.style != Style::text;
}

double number_of(const Value& value) {
    if (const auto* count = std::get_if<uint64_t>(&value)) return static_cast<double>(*count);
    const auto* real = std::get_if<double>(&value);
    return real == nullptr ? 0 : *real;
}

std::string figure(const Column& column, double number, bool is_csv) {
    if (column.style == Style::count) return fmt::format("{:.0f}", number);
    if (column.style == Style::percent) return fmt::format("{:.1f}{}", number, is_csv ? "" : "%");
    if (number == 0) return is_csv ? "0.0" : "0s";
    return is_csv ? fmt::format("{:.6f}", number) : fmt::format("{:.3f}s", number);
}

std::string cell_text(const Column& column, const Value& value, bool is_csv) {
    if (const auto* text = std::get_if<std::string>(&value)) return *text;
    if (const auto* count = std::get_if<uint64_t>(&value)) return std::to_string(*count);
    if (std::holds_alternative<double>(value)) return figure(column, std::get<double>(value), is_csv);
    return is_figure(column) ? "" : "[Unknown]";
}

bool title_holds(const Column& column, const std::string& part) {
    return text::lower_case(column.title).find(text::lower_case(part)) != std::string::npos;
}

// A whole title, or else a part of one. VTune's "CPU Time:Self" is "CPU Time" where there is no other.
size_t column_named(const Sheet& sheet, const std::string& name) {
    std::vector<std::string> titles;
    for (const Column& column : sheet.columns) {
        for (const char* suffix : {"", ":self"}) {
            if (text::lower_case(column.title) + suffix == text::lower_case(name)) return titles.size();
        }
        titles.push_back(column.title);
    }
    for (size_t index = 0; index < titles.size(); ++index) {
        if (title_holds(sheet.columns[index], name)) return index;
    }
    throw Error(fmt::format("this report has no column '{}'. It has: {}", name, text::join(titles, ", ")));
}

template <class Cell>
void keep_cells(const std::vector<bool>& kept, std::vector<Cell>& cells) {
    std::vector<Cell> rest;
    for (size_t index = 0; index < cells.size(); ++index) {
        if (kept[index]) rest.push_back(std::move(cells[index]));
    }
    cells = std::move(rest);
}

std::vector<size_t> columns_where(const Sheet& sheet, bool figures) {
    std::vector<size_t> found;
    for (size_t index = 0; index < sheet.columns.size(); ++index) {
        const Column& column = sheet.columns[index];
        // The others change from one build or run to the next.
        const bool identifies = index < sheet.keys || column.key == "module";
        if (figures ? is_figure(column) : identifies) found.push_back(index);
    }
    return found;
}

Row titles_of(const Sheet& sheet) {
    Row row;
    for (const Column& column : sheet.columns) row.cells.emplace_back(column.title);
    return row;
}

}  // namespace

void keep_columns(const std::vector<std::string>& parts_of_titles, Sheet& sheet) {
    std::vector<bool> kept(sheet.columns.size());
    std::fill_n(kept.begin(), sheet.keys, true);
    for (const std::string& part : parts_of_titles) {
        kept[column_named(sheet, part)] = true;
        for (size_t index = 0; index < kept.size(); ++index)
            kept[index] = kept[index] || title_holds(sheet.columns[index], part);
    }
    keep_cells(kept, sheet.columns);
    for (Row& row : sheet.rows) keep_cells(kept, row.cells);
}

void sort_rows(const std::vector<std::string>& titles, bool ascending, Sheet& sheet) {
    for (auto title = titles.rbegin(); title != titles.rend(); ++title) {
        const size_t column = column_named(sheet, *title);
        std::stable_sort(sheet.rows.begin(), sheet.rows.end(), [&](const Row& one, const Row& other) {
            return (ascending ? one : other).cells[column] < (ascending ? other : one).cells[column];
        });
    }
}

Sheet difference(const Sheet& first, const Sheet& second) {
    if (titles_of(first).cells != titles_of(second).cells)
        throw Error("the two results cannot be compared: they sampled different events");
    const std::vector<size_t> names = columns_where(first, false);
    const std::vector<size_t> figures = columns_where(first, true);
    Sheet joined{.keys = names.size()};
    for (const size_t index : names) joined.columns.push_back(first.columns[index]);
    for (const size_t index : figures) {
        for (const char* side : {"Result 1:", "Result 2:", "Difference:"})
            joined.columns.push_back(
                {.title = side + first.columns[index].title, .style = first.columns[index].style});
    }

    std::map<std::vector<Value>, std::vector<double>> sums;
    for (const size_t side : {0, 1}) {
        for (const Row& row : (side == 0 ? first : second).rows) {
            std::vector<Value> name;
            name.reserve(names.size());
            for (const size_t index : names) name.push_back(row.cells[index]);
            std::vector<double>& sum = sums.try_emplace(std::move(name), 3 * figures.size()).first->second;
            for (size_t index = 0; index < figures.size(); ++index) {
                sum[3 * index + side] += number_of(row.cells[figures[index]]);
                sum[3 * index + 2] = sum[3 * index] - sum[3 * index + 1];
            }
        }
    }
    for (const auto& [name, sum] : sums) {
        joined.rows.push_back({name});
        joined.rows.back().cells.insert(joined.rows.back().cells.end(), sum.begin(), sum.end());
    }
    const auto change = [&](const Row& row) {
        return figures.empty() ? 0 : std::abs(number_of(row.cells[names.size() + 2]));
    };
    std::stable_sort(joined.rows.begin(), joined.rows.end(),
                     [&](const Row& one, const Row& other) { return change(one) > change(other); });
    return joined;
}

void write_text(const Sheet& sheet, analyzer::Output& output) {
    const auto shown = [&](const Row& row, size_t index) {
        return std::string(index == 0 ? row.depth : 0, ' ') +
               analyzer::printable(cell_text(sheet.columns[index], row.cells[index], false));
    };
    const Row titles = titles_of(sheet);
    std::vector<size_t> widths;
    Row rule;
    for (size_t index = 0; index < sheet.columns.size(); ++index) {
        size_t width = analyzer::display_width(shown(titles, index));
        for (const Row& row : sheet.rows) width = std::max(width, analyzer::display_width(shown(row, index)));
        widths.push_back(width);
        rule.cells.emplace_back(std::string(width, '-'));
    }
    const auto write_row = [&](const Row& row) {
        std::string line;
        for (size_t index = 0; index < widths.size(); ++index) {
            const std::string cell = shown(row, index);
            const std::string padding(widths[index] - analyzer::display_width(cell), ' ');
            const bool to_right = is_figure(sheet.columns[index]) && &row != &titles;
            line.append(to_right ? padding : cell).append(to_right ? cell : padding).append("  ");
        }
        output.write(line.erase(line.find_last_not_of(' ') + 1) + "\n");
    };
    write_row(titles);
    write_row(rule);
    std::for_each(sheet.rows.begin(), sheet.rows.end(), write_row);
}

void write_csv(const Sheet& sheet, const std::string& delimiter, analyzer::Output& output) {
    const auto write_row = [&](const Row& row) {
        std::vector<std::string> fields;
        for (size_t index = 0; index < row.cells.size(); ++index) {
            const std::string cell = cell_text(sheet.columns[index], row.cells[index], true);
            const bool is_text = std::holds_alternative<std::string>(row.cells[index]);
            fields.push_back(is_text ? analyzer::csv_text(cell, delimiter) : cell);
        }
        output.write(std::string(row.depth, ' ') + text::join(fields, delimiter) + "\n");
    };
    write_row(titles_of(sheet));
    std::for_each(sheet.rows.begin(), sheet.rows.end(), write_row);
}

}  // namespace sepia::cli::vtune
