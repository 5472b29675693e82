// Built twice, with another name for its work each time.
#include "burn.h"

KEPT static void PLUGIN_WORK(double seconds) {
    burn(seconds);
    STAY();
}

void run_plugin(double seconds) {
    PLUGIN_WORK(seconds);
    STAY();
}
