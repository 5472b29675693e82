// Plays a user of the browser: presses keys, waits for the workers, and reads the screen as text.
#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "analyzer/built_in.h"
#include "features/terminal/browser.h"
#include "tests/analyzer/made_part.h"

namespace sepia::terminal {

inline Sources sources_of(const std::vector<result::Part>& parts,
                          std::vector<ReportEntry> reports = built_in_reports()) {
    const auto read = [parts](const Choice& choice) {
        return Parts("r000hs", parts, choice.frames, choice.charging);
    };
    return {std::make_shared<const StoredRecording>(read, Choice()), std::move(reports)};
}

class User {
public:
    explicit User(Sources sources, Choice first = {})
        : browser("r000hs", std::move(sources), std::move(first)) {}
    explicit User(const MadePart& made) : User(sources_of({made.part})) {}

    Browser browser;
    std::function<void()> before_drawing;
    int width = 80;
    int height = 24;
    bool is_utf8 = false;

    Canvas look() {
        Workers& workers = browser.model().workers();
        while (true) {
            workers.take_news();
            if (before_drawing) before_drawing();
            Canvas canvas(width, height, is_utf8);
            browser.draw(canvas);
            workers.wait_until_idle(100 * kSecond);
            if (!workers.take_news()) return canvas;
        }
    }

    User& press(std::initializer_list<Press> presses) {
        for (const Press one : presses) {
            look();
            browser.press(one);
        }
        return *this;
    }

    User& type(std::string_view keys) {
        for (const char byte : keys) press({static_cast<unsigned char>(byte)});
        return *this;
    }

    // With one space for each run of them, and none at the start of a line.
    std::string screen() {
        const Canvas canvas = look();
        std::string text;
        for (int y = 0; y < height; ++y) {
            const std::string line = canvas.line(y);
            const auto words = text::words(line);
            text += text::join({words.begin(), words.end()}, " ") + "\n";
        }
        return text;
    }

    // The first line that starts with the cursor's mark, without that.
    std::string row() {
        const std::string all = screen();
        const size_t start = all.find("\n>");
        if (start == std::string::npos) return "no cursor in\n" + all;
        return std::string(
            text::trim(std::string_view(all).substr(start + 2, all.find('\n', start + 1) - start - 2)));
    }
};

}  // namespace sepia::terminal

#define EXPECT_SHOWS(user, words) EXPECT_PRED2(sepia::analyzer::contains, (user).screen(), words)
#define EXPECT_HIDES(user, words) EXPECT_PRED2(std::not_fn(sepia::analyzer::contains), (user).screen(), words)
