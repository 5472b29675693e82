// The collector's side of ITT's JIT API. A client loads this library from INTEL_JIT_PROFILER64.
#include "runtime/itt/itt_abi.h"
#include "runtime/itt/outbox.h"

EXPORTED unsigned Initialize(void) {
    return outbox_open() ? ITT_JIT_SAMPLING : 0;
}

// Unloaded code keeps its name until its place is reused, and inlined methods count in their host.
EXPORTED unsigned NotifyEvent(unsigned event, const struct IttMethod* method) {
    if (event == ITT_JIT_SHUTDOWN) return 1;
    const bool names_code = event == ITT_JIT_LOAD || event == ITT_JIT_UPDATE || event == ITT_JIT_LOAD_V2 ||
                            event == ITT_JIT_LOAD_V3;
    if (!names_code || method == NULL || !outbox_open()) return 0;
    outbox_announce_code(method->start, method->size, method->name);
    return 1;
}
