#include "features/terminal/screen/canvas.h"

#include <algorithm>

#include "analyzer/render/characters.h"

namespace sepia::terminal {
namespace {

constexpr size_t kLongestCharacter = 4;

std::string_view first_glyph(std::string_view printable) {
    size_t size = 1;
    while (size < printable.size() && analyzer::is_continuation(printable[size])) ++size;
    return printable.substr(0, size);
}

// A name may have megabytes, and no screen shows more of it than this.
std::string_view enough_for(std::string_view text, int columns) {
    return text.substr(0, kLongestCharacter * (std::max(columns, 0) + 2));
}

}  // namespace

Canvas::Canvas(int width, int height, bool is_utf8)
    : width_(width), height_(height), is_utf8_(is_utf8), cells_(static_cast<size_t>(width) * height) {}

std::string Canvas::line(int y) const {
    std::string text;
    for (int x = 0; x < width_; ++x) text += at(x, y).glyph;
    return text.erase(text.find_last_not_of(' ') + 1);
}

Area Area::take_top(int rows) {
    Area piece = *this;
    piece.height_ = std::clamp(rows, 0, height_);
    top_ += piece.height_;
    height_ -= piece.height_;
    return piece;
}

Area Area::take_bottom(int rows) {
    Area piece = *this;
    *this = piece.take_top(height_ - std::max(rows, 0));
    return piece;
}

Area Area::take_left(int columns) {
    Area piece = *this;
    piece.width_ = std::clamp(columns, 0, width_);
    left_ += piece.width_;
    width_ -= piece.width_;
    return piece;
}

Area Area::take_right(int columns) {
    Area piece = *this;
    *this = piece.take_left(width_ - std::max(columns, 0));
    return piece;
}

void Area::set(int x, int y, std::string_view glyph, Look look) const {
    if (x < 0 || x >= width_) return;
    const int column = left_ + x;
    const int row = top_ + y;
    Cell& cell = canvas_->at(column, row);
    // Half of a wide character cannot stay.
    if (cell.glyph.empty() && column > 0) canvas_->at(column - 1, row).glyph = " ";
    if (column + 1 < canvas_->width() && canvas_->at(column + 1, row).glyph.empty())
        canvas_->at(column + 1, row).glyph = " ";
    cell.glyph = glyph;
    cell.look = look;
}

int Area::put(int x, int y, std::string_view text, Look look) const {
    const std::string safe = analyzer::printable(enough_for(text, width_ - x));
    const bool is_inside = y >= 0 && y < height_;
    for (std::string_view rest = safe; !rest.empty();) {
        const std::string_view glyph = first_glyph(rest);
        rest.remove_prefix(glyph.size());
        const int columns = glyph.size() == 1 ? 1 : static_cast<int>(analyzer::display_width(glyph));
        const bool is_shown = (glyph.size() == 1 || is_utf8()) && x >= 0 && x + columns <= width_;
        for (int part = 0; is_inside && part < columns; ++part) set(x + part, y, "?", look);
        if (is_inside && is_shown) {
            canvas_->at(left_ + x + columns - 1, top_ + y).glyph.clear();
            canvas_->at(left_ + x, top_ + y).glyph = glyph;
        }
        x += columns;
    }
    return x;
}

void Area::put_before(int end, int y, std::string_view text, Look look) const {
    put(end - columns_of(text), y, text, look);
}

void Area::put_clipped(int x, int y, std::string_view text, Look look) const {
    constexpr std::string_view kCut = "...";
    if (put(x, y, text, look) > width_ && width_ - x > 2 * std::ssize(kCut))
        put_before(width_, y, kCut, look);
}

void Area::restyle(int x, int y, int columns, Look look) const {
    if (y < 0 || y >= height_) return;
    for (int column = std::max(x, 0); column < std::min(x + columns, width_); ++column)
        canvas_->at(left_ + column, top_ + y).look = look;
}

void Area::mark_row(int y, Look look) const {
    put(0, y, look == Look::cursor ? ">" : "*");
    restyle(0, y, width_, look);
}

int columns_of(std::string_view text) {
    return static_cast<int>(analyzer::display_width(analyzer::printable(text)));
}

std::vector<std::string> wrapped(std::string_view text, int width) {
    const std::string safe = analyzer::printable(text);
    std::vector<std::string> lines;
    std::string_view rest = safe;
    do {
        size_t end = analyzer::head(rest, std::max(width, 2)).size();
        const size_t space = rest.substr(0, end + 1).rfind(' ');
        if (end < rest.size() && space != std::string_view::npos && space > 0) end = space;
        lines.emplace_back(rest.substr(0, end));
        rest.remove_prefix(end < rest.size() && rest[end] == ' ' ? end + 1 : end);
    } while (!rest.empty());
    return lines;
}

}  // namespace sepia::terminal
