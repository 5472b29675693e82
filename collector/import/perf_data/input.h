// The bytes of a file, a pipe or a string, read in order with a little look ahead.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/os/clock.h"
#include "common/os/descriptor.h"

namespace sepia::collector::perf_data {

// A failure to read throws Error; reaching the end does not.
class Input {
public:
    // "-" is standard input.
    static Input open(const std::string& path);

    // `name` is for messages.
    Input(std::string name, std::string bytes);

    const std::string& name() const { return name_; }
    uint64_t position() const { return position_; }

    // Nothing for a pipe.
    std::optional<uint64_t> size() const { return size_; }

    // When a file was last written; 0 for anything else.
    Nanoseconds modified() const { return modified_; }

    // The next `count` bytes, or all that are left. They last until the next call.
    std::string_view peek(size_t count) {
        if (end_ - start_ < count) fill(count);
        return std::string_view(buffer_).substr(start_, std::min(count, end_ - start_));
    }

    // False where the end came first.
    bool skip(uint64_t count);

    // Only once it has a size.
    void seek(uint64_t position);

    // Gives a pipe a size, by moving all that is left of it to a temporary file. Nothing may have been
    // skipped.
    void make_seekable();

private:
    Input(std::string name, os::Descriptor file);
    void fill(size_t count);

    std::string name_;
    os::Descriptor file_;  // None where `buffer_` holds it all.
    std::optional<uint64_t> size_;
    Nanoseconds modified_ = 0;
    std::string buffer_;
    size_t start_ = 0;  // Of what is unread in the buffer, which is at `position_`.
    size_t end_ = 0;
    uint64_t position_ = 0;
};

}  // namespace sepia::collector::perf_data
