#include "features/terminal/views/function_rows.h"

#include <algorithm>

#include "analyzer/render/characters.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/shorten.h"
#include "analyzer/render/weight_words.h"
#include "analyzer/reports/columns.h"

namespace sepia::terminal {
namespace {

constexpr int kPercentWidth = 8;  // With the space before it.
constexpr int kRoomForAmounts = 56;
constexpr int kRoomForOtherShare = 40;
constexpr int kRoomForModules = 70;
constexpr size_t kLongestName = 2000;  // Shortening takes quadratic time.

Name name_in(const std::string& raw, int width) {
    return {printable(std::string_view(raw).substr(0, kLongestName)),
            static_cast<size_t>(std::max(width, 1))};
}

std::string amount_title(const Series& series) {
    std::vector<Column> columns;
    add_weight_columns(series, "self", "Self", columns);
    return columns.back().title;
}

}  // namespace

Look look_of_share(double percent) {
    return percent >= 20 ? Look::hot : percent >= 5 ? Look::warm : percent == 0 ? Look::faint : Look::plain;
}

std::string fitted_name(const std::string& name, int width) {
    return shorten({name_in(name, width)}, Style::symbol).front();
}

void draw_function_rows(Area area, const Figures& figures, const RowTitles& titles,
                        std::span<const FunctionRow> rows, Context& context) {
    const Series& series = figures.series();
    const int width = area.width();
    const int amount_width = 2 + std::max(9, columns_of(format_weight(series.selected.weight, series.unit)));
    Area rest = area;
    const Area shares = rest.take_left(kPercentWidth);
    const Area amounts = rest.take_left(width < kRoomForAmounts ? 0 : amount_width);
    const Area others = rest.take_left(width < kRoomForOtherShare ? 0 : kPercentWidth);
    rest.take_left(2);
    const Area modules = rest.take_right(width < kRoomForModules ? 0 : std::min(width / 6, 28));
    rest.take_right(modules.width() == 0 ? 0 : 2);

    int y = 0;
    if (!titles.name.empty()) {
        shares.put_before(shares.width(), y, titles.weight, Look::faint);
        amounts.put_before(amounts.width(), y, amount_title(series), Look::faint);
        others.put_before(others.width(), y, titles.other, Look::faint);
        rest.put_clipped(0, y, titles.name, Look::faint);
        modules.put(0, y++, "Module", Look::faint);
    }
    std::vector<Name> names;
    for (const FunctionRow& row : rows)
        names.push_back(name_in(figures.name(row.frame), rest.width() - columns_of(row.guide + row.remark)));
    const std::vector<std::string> shown = shorten(names, Style::symbol);
    for (size_t index = 0; index < rows.size(); ++index, ++y) {
        const FunctionRow& row = rows[index];
        const double percent = percent_of(row.weight, series.selected.weight);
        const Look found = figures.matches(row.frame, context.search) ? Look::match : Look::plain;
        shares.put_before(shares.width(), y, format_percent(percent), look_of_share(percent));
        amounts.put_before(amounts.width(), y, format_weight(row.weight, series.unit));
        others.put_before(others.width(), y, format_percent(row.other_percent),
                          row.other_percent == 0 ? Look::faint : Look::plain);
        const int name_end = rest.put(rest.put(0, y, row.guide, Look::faint), y, shown[index], found);
        rest.put(name_end, y, row.remark, Look::faint);
        modules.put_clipped(0, y, figures.module(row.frame), Look::faint);
        if (!row.has_cursor) continue;
        area.mark_row(y);
        context.point_at(figures, row.frame);
    }
}

}  // namespace sepia::terminal
