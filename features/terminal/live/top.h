// `sepia top`: the browser, kept up to date by a collection.
#pragma once

#include <string>

#include "features/terminal/live/collector_process.h"
#include "features/terminal/live/history.h"
#include "features/terminal/live/save.h"
#include "features/terminal/model/model.h"

namespace sepia::terminal {

struct TopSettings {
    Collect collect;
    bool has_command = false;
    Destination destination;
    int keyboard = -1;
    Nanoseconds window = 0;
    Sources sources;  // Without a recording.
    Choice first;
    Order order = Order::self;
};

// Returns the exit status, or throws Error.
int top(TopSettings settings);

}  // namespace sepia::terminal
