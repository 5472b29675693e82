#include "features/terminal/dialogs/dialog.h"

#include <algorithm>

#include "analyzer/render/characters.h"
#include "common/os/error.h"
#include "features/terminal/screen/scroll.h"

namespace sepia::terminal {
namespace {

constexpr size_t kLongestAnswer = 1000;

bool closes(Press press) {
    return press == key::kEscape || press == key::kBackspace || press == key::kLeft;
}

class MenuDialog final : public Dialog {
public:
    MenuDialog(std::string title, std::function<std::vector<MenuItem>()> items)
        : title_(std::move(title)), make_items_(std::move(items)) {}

    bool is_typed_in() const override { return false; }

    void draw(Area body, Area last_line) override {
        if (items_.empty()) {
            items_ = make_items_();
            const auto present = std::ranges::find_if(items_, &MenuItem::is_present);
            scroll_.jump_to(present == items_.end() ? 0 : present - items_.begin());
        }
        body.take_top(body.height() > 1 ? 1 : 0).put(1, 0, title_, Look::strong);
        if (items_.empty()) body.put(1, 1, "Reading the samples...", Look::faint);
        scroll_.fit(items_.size(), body.height());
        for (size_t index = scroll_.top(); index < scroll_.end(); ++index) {
            const auto y = static_cast<int>(index - scroll_.top());
            body.put_clipped(body.put(1, y, items_[index].is_present ? " * " : "   "), y,
                             items_[index].label);
            if (index == scroll_.cursor()) body.mark_row(y);
        }
        last_line.put(0, 0, "Enter choose  Esc back  q quit", Look::faint);
    }

    bool press(Press press) override {
        scroll_.press(press);
        if (press != key::kEnter || items_.empty()) return !closes(press);
        items_[scroll_.cursor()].choose();
        return false;
    }

private:
    std::string title_;
    std::function<std::vector<MenuItem>()> make_items_;
    std::vector<MenuItem> items_;
    Scroll scroll_;
};

class PageDialog final : public Dialog {
public:
    PageDialog(std::string title, std::function<std::vector<std::string>()> paragraphs, PageStart start)
        : title_(std::move(title)),
          paragraphs_(std::move(paragraphs)),
          top_(start == PageStart::end ? kAtEnd : 0) {}

    bool is_typed_in() const override { return false; }

    void draw(Area body, Area last_line) override {
        body.take_top(body.height() > 1 ? 1 : 0).put(1, 0, title_, Look::strong);
        std::vector<std::string> lines;
        for (const std::string& paragraph : paragraphs_()) {
            const auto more = paragraph.starts_with(' ') ? std::vector{paragraph.substr(1)}
                                                         : wrapped(paragraph, body.width() - 2);
            lines.insert(lines.end(), more.begin(), more.end());
        }
        page_ = std::max(body.height(), 1);
        last_top_ = std::max<int64_t>(std::ssize(lines) - page_, 0);
        const int64_t top = std::min(top_, last_top_);
        for (int y = 0; y < body.height() && top + y < std::ssize(lines); ++y) body.put(1, y, lines[top + y]);
        last_line.put(0, 0, top < last_top_ ? "Down more  Esc back  q quit" : "Esc back  q quit",
                      Look::faint);
    }

    bool press(Press press) override {
        const int64_t top = std::min(top_, last_top_);
        if (press == key::kUp || press == key::kPageUp)
            top_ = std::max<int64_t>(top - (press == key::kUp ? 1 : page_), 0);
        if (press == key::kDown) top_ = top + 1;
        if (press == key::kPageDown || press == ' ') top_ = top + page_;
        if (press == key::kHome) top_ = 0;
        if (press == key::kEnd) top_ = kAtEnd;
        return !closes(press) && press != key::kEnter;
    }

private:
    static constexpr int64_t kAtEnd = INT64_MAX;  // It stays there as the page grows.

    std::string title_;
    std::function<std::vector<std::string>()> paragraphs_;
    int64_t top_;
    int64_t last_top_ = 0;
    int64_t page_ = 1;
};

class PromptDialog final : public Dialog {
public:
    explicit PromptDialog(Prompt asked) : asked_(std::move(asked)) {}

    bool is_typed_in() const override { return true; }

    void draw(Area body, Area last_line) override {
        const int start = last_line.put(0, 0, asked_.label, Look::strong);
        const std::string safe = analyzer::printable(text_);
        const int end =
            last_line.put(start, 0, analyzer::tail(safe, std::max(last_line.width() - start - 1, 0)));
        last_line.put(end, 0, "_", Look::cursor);
        if (text_.empty()) last_line.put(end + 2, 0, asked_.example, Look::faint);
        if (refusal_.empty()) return;
        const std::vector<std::string> lines = wrapped(refusal_, body.width());
        const Area room = body.take_bottom(static_cast<int>(lines.size()));
        for (int y = 0; y < room.height(); ++y)
            room.put(0, y, lines[y] + std::string(room.width(), ' '), Look::warning);
    }

    bool press(Press press) override {
        refusal_.clear();
        if (press == key::kEnter) return !accepts();
        const bool is_over = press == key::kEscape || (press == key::kBackspace && text_.empty());
        if (press == key::kEscape || press == key::control('U')) {
            text_.clear();
        } else if (press == key::kBackspace) {
            while (text_.size() > 1 && analyzer::is_continuation(text_.back())) text_.pop_back();
            if (!text_.empty()) text_.pop_back();
        } else if (press >= ' ' && press <= UINT8_MAX && text_.size() < kLongestAnswer) {
            text_ += static_cast<char>(press);
        } else {
            return true;
        }
        if (asked_.on_change) asked_.on_change(text_);
        return !is_over;
    }

private:
    bool accepts() {
        try {
            if (asked_.on_enter && !text_.empty()) asked_.on_enter(text_);
        } catch (const Error& error) {
            refusal_ = error.what();
        }
        return refusal_.empty();
    }

    Prompt asked_;
    std::string text_;
    std::string refusal_;
};

}  // namespace

std::unique_ptr<Dialog> menu(std::string title, std::function<std::vector<MenuItem>()> items) {
    return std::make_unique<MenuDialog>(std::move(title), std::move(items));
}

std::unique_ptr<Dialog> page(std::string title, std::function<std::vector<std::string>()> paragraphs,
                             PageStart start) {
    return std::make_unique<PageDialog>(std::move(title), std::move(paragraphs), start);
}

std::unique_ptr<Dialog> prompt(Prompt asked) {
    return std::make_unique<PromptDialog>(std::move(asked));
}

}  // namespace sepia::terminal
