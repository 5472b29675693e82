#include "collector/shims/shim_ledger.h"

#include "runtime/guest/messages.h"

namespace sepia::collector {

// Each shim's records are in order, but not those of several together.
void ShimLedger::catch_up(Nanoseconds time) {
    for (; !records_.empty(); records_ = records_.subspan(1)) {
        if (records_.front().shim != &shim_) continue;
        if (records_.front().time >= time) return;
        see(records_.front());
    }
}

void ShimLedger::end_batch(Nanoseconds horizon, bool ends_part) {
    catch_up(UINT64_MAX);
    settle(horizon, ends_part);
}

std::optional<SentStack> ShimLedger::stack_of(const ShimRecord& record) {
    std::span<const std::byte> rest = record.payload;
    const auto head = take_value<SepiaGuestStack>(rest);
    if (!head) return std::nullopt;
    const uint64_t python_start = sepia_record_stride(head->payload_bytes);
    if (python_start + head->python_bytes + head->stack_bytes != rest.size()) return std::nullopt;
    const unwind::UserState state{.registers = std::to_array(head->registers),
                                  .stack_start = head->registers[SEPIA_STACK_POINTER],
                                  .stack = rest.last(head->stack_bytes),
                                  .stack_was_cut = head->stack_was_cut != 0,
                                  .python = rest.subspan(python_start, head->python_bytes)};
    if (!state.python.empty()) context_.learn_python_code(state.python);
    SentStack sent{rest.first(head->payload_bytes), context_.unwind({record.pid, record.tid}, state)};
    sent.stack.remove_frames_in(head->shim_start, head->shim_end - head->shim_start);
    return sent;
}

}  // namespace sepia::collector
