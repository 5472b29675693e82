// Puts a call's stack together again from the runs that differ from the call before. See SepiaHeapCall.
#pragma once

#include <map>
#include <vector>

#include "collector/unwind/user_state.h"
#include "features/heap/heap_messages.h"

namespace sepia::collector::heap {

// Those of one process.
class StackMirrors {
public:
    // `rest` is what follows the call. The answer holds until the next call. Its stack is empty after damage,
    // and for good where a mirror has missed a call.
    unwind::UserState restore(const SepiaHeapCall& call, std::span<const std::byte> rest);

private:
    struct Mirror {
        std::vector<std::byte> bytes;  // As far from its end as any call has reached.
        uint64_t calls = 0;
        bool is_spoilt = false;
    };

    std::map<uint32_t, Mirror> mirrors_;
};

}  // namespace sepia::collector::heap
