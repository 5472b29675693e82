// The base of a ledger that reads one shim's records.
#pragma once

#include <cstring>
#include <optional>

#include "collector/ledgers/ledger_context.h"
#include "collector/shims/shim.h"

namespace sepia::collector {

// Removes it from the payload. Nothing where that is too short: a target can send anything.
template <class Value>
std::optional<Value> take_value(std::span<const std::byte>& payload) {
    if (payload.size() < sizeof(Value)) return std::nullopt;
    Value value;
    std::memcpy(&value, payload.data(), sizeof value);
    payload = payload.subspan(sizeof value);
    return value;
}

// Of a record from sepia_send_with_stack.
struct SentStack {
    std::span<const std::byte> payload;  // The shim's own.
    KeptStack stack;                     // From the shim's caller outwards, for LedgerContext::sample_at.
};

class ShimLedger : public Ledger {
public:
    ShimLedger(LedgerContext& context, const Shim& shim) : context_(context), shim_(shim) {}

    void begin_batch(RecordBatch& batch) final {
        batch_ = &batch;
        records_ = batch.shim_records;
    }
    void catch_up(Nanoseconds time) final;
    void end_batch(Nanoseconds horizon, bool ends_part) final;

protected:
    // The shim's records and its ShimNotices, in order of time among the task records, also in a pause.
    virtual void see(const ShimRecord& record) = 0;

    // As Ledger::end_batch, once all the batch's records were seen.
    virtual void settle(Nanoseconds /*horizon*/, bool /*ends_part*/) {}

    // Call it for every such record, as it also learns Python's code. Nothing where the record is damaged.
    std::optional<SentStack> stack_of(const ShimRecord& record);

    // From `see` or `settle`.
    void add_note(Note note) { batch_->notes.push_back(std::move(note)); }

    bool is_last_batch() const { return batch_->part_end && batch_->part_end->is_last; }

    LedgerContext& context() { return context_; }

private:
    LedgerContext& context_;
    const Shim& shim_;
    RecordBatch* batch_ = nullptr;
    std::span<const ShimRecord> records_;
};

}  // namespace sepia::collector
