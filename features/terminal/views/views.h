// The views, one file each.
#pragma once

#include <memory>

#include "features/terminal/model/outline.h"
#include "features/terminal/views/view.h"

namespace sepia::terminal {

std::unique_ptr<View> functions_view(Order order);
std::unique_ptr<View> callers_view();
std::unique_ptr<View> tree_view(Direction direction);
std::unique_ptr<View> flame_view();
std::unique_ptr<View> source_view();
std::unique_ptr<View> reports_view();

}  // namespace sepia::terminal
