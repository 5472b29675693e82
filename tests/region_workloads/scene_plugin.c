// Loaded late, by a child of scene.cpp.
#include "tests/workloads/burn.h"

KEPT void apply_filter(double seconds) {
    burn(seconds);
    STAY();
}
