// Takes apart what a walk has written. A target can write to that too, so nothing in it is trusted.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "runtime/python/items.h"

namespace sepia::collector::python {

using Items = std::span<const std::byte>;

// Calls `visit(item, text)` for each, up to the first that is cut short.
template <class Visit>
void for_each_item(Items items, Visit visit) {
    SepiaPythonItem item{};
    while (items.size() >= sizeof item) {
        std::memcpy(&item, items.data(), sizeof item);
        const size_t bytes = SEPIA_PYTHON_ITEM_BYTES(item.text_bytes);
        if (bytes > items.size()) return;
        visit(item,
              std::string_view(reinterpret_cast<const char*>(items.data()) + sizeof item, item.text_bytes));
        items = items.subspan(bytes);
    }
}

}  // namespace sepia::collector::python
