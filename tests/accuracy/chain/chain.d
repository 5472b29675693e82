// Spends its time in outer > middle > inner. Usage: chain CPU_SECONDS
module chain;

import core.stdc.stdlib : atof;
import core.stdc.time : clock, CLOCKS_PER_SEC;

__gshared ulong sink = 1;

pragma(inline, false) ulong inner(ulong state) {
    foreach (step; 0 .. 1_000_000) state = state * 31 + (state >> 7);
    return state;
}

pragma(inline, false) ulong middle(ulong state) { return inner(state) + 1; }

pragma(inline, false) ulong outer(ulong state) { return middle(state) + 1; }

void main(string[] words) {
    const seconds = atof((words[1] ~ '\0').ptr);
    while (clock() < seconds * CLOCKS_PER_SEC) sink = outer(sink);
}
