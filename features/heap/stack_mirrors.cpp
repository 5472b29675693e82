#include "features/heap/stack_mirrors.h"

#include <algorithm>

namespace sepia::collector::heap {
namespace {

bool apply_runs(std::span<const std::byte> runs, std::span<std::byte> stack) {
    while (const auto run = take_value<SepiaHeapRun>(runs)) {
        if (run->bytes > runs.size() || uint64_t{run->offset} + run->bytes > stack.size()) return false;
        if (run->bytes != 0) std::memcpy(stack.data() + run->offset, runs.data(), run->bytes);
        runs = runs.subspan(run->bytes);
    }
    return runs.empty();
}

}  // namespace

unwind::UserState StackMirrors::restore(const SepiaHeapCall& call, std::span<const std::byte> rest) {
    unwind::UserState state{.registers = std::to_array(call.registers), .stack_start = call.stack_start};
    Mirror& mirror = mirrors_[std::min<uint32_t>(call.mirror, SEPIA_HEAP_NO_MIRROR)];
    const bool is_in_step = !mirror.is_spoilt && call.earlier_calls == mirror.calls++;
    mirror.is_spoilt = true;
    if ((!is_in_step && call.mirror < SEPIA_HEAP_NO_MIRROR) || call.python_bytes > rest.size() ||
        call.stack_bytes > SEPIA_HEAP_MOST_STACK_BYTES)
        return state;

    if (mirror.bytes.size() < call.stack_bytes)
        mirror.bytes.insert(mirror.bytes.begin(), std::max<size_t>(call.stack_bytes, mirror.bytes.size()),
                            {});
    const std::span<std::byte> stack = std::span(mirror.bytes).last(call.stack_bytes);
    if (!apply_runs(rest.subspan(call.python_bytes), stack)) return state;
    mirror.is_spoilt = false;
    state.stack = stack;
    state.stack_was_cut = call.stack_was_cut != 0;
    state.python = rest.first(call.python_bytes);
    return state;
}

}  // namespace sepia::collector::heap
