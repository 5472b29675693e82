// A cursor in a list that may be longer than its room.
#pragma once

#include <algorithm>
#include <cstddef>

#include "features/terminal/screen/keys.h"

namespace sepia::terminal {

class Scroll {
public:
    size_t cursor() const { return cursor_; }
    size_t top() const { return top_; }
    size_t end() const { return std::min(top_ + page_, count_); }  // Of the rows in view.

    // Where that row is not in view, the next `fit` puts it in the middle.
    void jump_to(size_t row) {
        cursor_ = row;
        centres_ = true;
    }

    // False for a key that moves no cursor.
    bool press(Press press) {
        const size_t step = std::max<size_t>(page_, 1);
        const size_t last = std::max<size_t>(count_, 1) - 1;
        if (press == key::kUp || press == key::kPageUp) {
            cursor_ -= std::min<size_t>(cursor_, press == key::kUp ? 1 : step);
            if (press == key::kPageUp) top_ -= std::min(top_, step);
        } else if (press == key::kDown || press == key::kPageDown) {
            cursor_ = std::min(last, cursor_ + (press == key::kDown ? 1 : step));
            if (press == key::kPageDown) top_ += step;
        } else if (press == key::kHome || press == key::kEnd) {
            cursor_ = press == key::kHome ? 0 : last;
        } else {
            return false;
        }
        return true;
    }

    // Before drawing: keeps the cursor on a row, and in view.
    void fit(size_t count, int room) {
        count_ = count;
        page_ = std::max(room, 0);
        cursor_ = std::min(cursor_, std::max<size_t>(count, 1) - 1);
        if (centres_ && (cursor_ < top_ || cursor_ >= top_ + page_))
            top_ = cursor_ - std::min(cursor_, page_ / 2);
        centres_ = false;
        if (cursor_ >= top_ + page_) top_ = cursor_ + 1 - page_;
        top_ = std::min({top_, cursor_, count - std::min(count, page_)});
    }

private:
    size_t cursor_ = 0;
    size_t top_ = 0;
    size_t count_ = 0;
    size_t page_ = 0;
    bool centres_ = false;
};

}  // namespace sepia::terminal
