// One line on the terminal that shows how far long work has come.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/os/clock.h"

namespace sepia::os {

// Silent when disabled, when stderr is no terminal, and for work that ends within half a second.
class Progress {
public:
    explicit Progress(bool enabled = false);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress() { clear(); }

    // Cheap enough to call for each item. `activity` must be printable.
    void update(std::string_view activity, uint64_t done, uint64_t total);
    void clear();

private:
    bool enabled_;
    bool visible_ = false;
    Nanoseconds next_update_;
};

}  // namespace sepia::os
