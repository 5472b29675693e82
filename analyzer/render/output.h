// Where a report or an export goes: a descriptor, a file or a string.
#pragma once

#include <string>
#include <string_view>

#include "common/os/descriptor.h"

namespace sepia::analyzer {

struct Screen {
    size_t width = 120;
    bool colour = false;
};

// A failed write throws Error. A closed pipe is no failure: the rest is dropped.
class Output {
public:
    // Collects into `text()`.
    explicit Output(Screen screen = {}) : screen_(screen) {}
    explicit Output(int descriptor);
    // Standard output for "" and "-". Refuses to replace a result.
    explicit Output(const std::string& path);

    void write(std::string_view bytes);

    // Must be called, as the destructor could not report a failure.
    void finish();

    bool wants_more() const { return !reader_left_; }
    const Screen& screen() const { return screen_; }
    const std::string& text() const { return buffer_; }

private:
    void flush();

    os::Descriptor file_;
    int descriptor_ = -1;
    std::string name_ = "the output";
    Screen screen_;
    std::string buffer_;
    bool reader_left_ = false;
};

}  // namespace sepia::analyzer
