// --frames: a part holds script frames and native ones in one stack, and a reader may show just one kind.
#pragma once

#include "common/result/part.h"

namespace sepia::analyzer {

enum class FrameView : uint8_t {
    mixed,   // As stored: an interpreter's loop is replaced by the functions that it runs.
    script,  // Time in native code goes to the script's function that called it.
    native,  // As the CPU saw it.
};

// Stands for a whole stack under FrameView::script, where none of it is a script's.
inline constexpr const char* kNoScript = "[native code]";

bool has_script_frames(const result::Part& part);
bool changes_frames(FrameView view, const result::Part& part);

// Gives the samples the stacks of that view, in memory. What they had before stays, for filters: see
// Part::stored_stacks. Throws Error for damage.
void show_frames(FrameView view, result::Part& part);

}  // namespace sepia::analyzer
