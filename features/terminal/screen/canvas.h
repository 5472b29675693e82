// A screen as a grid of cells. All text reaches the terminal through it, and is made printable on its way in.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sepia::terminal {

// What a cell means. The terminal decides what that looks like, with colour or without.
enum class Look : uint8_t {
    plain,
    faint,
    strong,
    cursor,
    match,   // Of a search.
    linked,  // It belongs to what is under the cursor.
    warning,
    warm,  // A large share,
    hot,   // and a very large one.
    bar,
    // Boxes of the flame graph.
    own_box,
    other_own_box,
    kernel_box,
    script_box,
};

struct Cell {
    std::string glyph = " ";  // One character; empty in the right half of a wide one.
    Look look = Look::plain;
};

class Canvas {
public:
    Canvas(int width, int height, bool is_utf8);

    int width() const { return width_; }
    int height() const { return height_; }
    bool is_utf8() const { return is_utf8_; }

    const Cell& at(int x, int y) const { return cells_[y * width_ + x]; }
    Cell& at(int x, int y) { return cells_[y * width_ + x]; }

    // Without the spaces at its end.
    std::string line(int y) const;

private:
    int width_;
    int height_;
    bool is_utf8_;
    std::vector<Cell> cells_;
};

// A rectangle of a canvas, which may be empty. What is drawn outside it is left out.
class Area {
public:
    explicit Area(Canvas& canvas) : canvas_(&canvas), width_(canvas.width()), height_(canvas.height()) {}

    int width() const { return width_; }
    int height() const { return height_; }
    bool is_utf8() const { return canvas_->is_utf8(); }

    // Each splits a piece off, as large as there is room for.
    Area take_top(int rows);
    Area take_bottom(int rows);
    Area take_left(int columns);
    Area take_right(int columns);

    // `text` is any bytes. Returns the column after it.
    int put(int x, int y, std::string_view text, Look look = Look::plain) const;
    // So that it ends before column `end`.
    void put_before(int end, int y, std::string_view text, Look look = Look::plain) const;
    // With "..." at its end where it is cut.
    void put_clipped(int x, int y, std::string_view text, Look look = Look::plain) const;

    void restyle(int x, int y, int columns, Look look) const;

    // Shows a row as the one under the cursor, in a way that needs no colour. It takes the first column.
    void mark_row(int y, Look look = Look::cursor) const;

private:
    void set(int x, int y, std::string_view glyph, Look look) const;

    Canvas* canvas_;
    int left_ = 0;
    int top_ = 0;
    int width_;
    int height_;
};

// The columns that `text` takes when it is put.
int columns_of(std::string_view text);

// Printable lines of at most `width` columns, broken at spaces where there are any.
std::vector<std::string> wrapped(std::string_view text, int width);

}  // namespace sepia::terminal
