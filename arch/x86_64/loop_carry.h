// Tells a sum, which lanes can share out, from a recurrence, in which each turn must wait for the last.
#pragma once

#include "arch/x86_64/loop_steps.h"

namespace sepia::arch {

// Of one of the loop's carried variables. Nothing where its next value does not depend on itself.
Carried how_carried(const LoopSteps& loop, const LoopVariable& variable);

}  // namespace sepia::arch
