// Picks the waits that `longest` lists.
#pragma once

#include "features/latency/findings.h"

namespace sepia::analyzer::latency {

// Keeps the `most` longest, in that order.
template <class Item>
void keep_longest(std::vector<Item>& items, uint64_t most) {
    std::ranges::stable_sort(items, std::greater{},
                             [](const Item& item) { return item.at.time.to - item.at.time.from; });
    if (items.size() > most) items.resize(most);
}

// A sleep is the program's own choice, and most delay nothing. This leaves out those that another thread's
// wait already stands for; and, beside other long waits, those that set a loop's pace or last until their
// thread's end. `usual_length` gives the median at a wait's site, where that has enough waits.
void drop_dull_sleeps(std::vector<LongWait>& waits,
                      const std::function<Nanoseconds(const LongWait&)>& usual_length);

}  // namespace sepia::analyzer::latency
