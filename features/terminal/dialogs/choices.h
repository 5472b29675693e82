// The dialogs that change which samples are shown, and how. The context must outlive them.
#pragma once

#include "features/terminal/dialogs/dialog.h"
#include "features/terminal/views/view.h"

namespace sepia::terminal {

std::unique_ptr<Dialog> runner_menu(Context& context);
std::unique_ptr<Dialog> weight_menu(Context& context);
std::unique_ptr<Dialog> frames_menu(Context& context);
std::unique_ptr<Dialog> filter_prompt(Context& context);
std::unique_ptr<Dialog> time_prompt(Context& context);

// Keeps the stacks that hold the function under the cursor.
void narrow_to_pointed(Context& context);

}  // namespace sepia::terminal
