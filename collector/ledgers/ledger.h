// A ledger sees resolved records in order of time, and adds rows to the tables that it declares.
#pragma once

#include <memory>

#include "collector/records/records.h"
#include "collector/tracking/announcements.h"
#include "common/result/rows.h"

namespace sepia::collector {

class LedgerContext;

// Belongs to the resolving thread. Ledgers know nothing of each other, and their order does not matter.
class Ledger {
public:
    virtual ~Ledger() = default;

    // It may keep to itself records that no stage reads, such as context switches, until end_batch.
    virtual void begin_batch(RecordBatch& /*batch*/) {}

    // What its own records say happened before `time` must be settled: a task record is about to change what
    // addresses, threads and other ledgers' labels mean.
    virtual void catch_up(Nanoseconds /*time*/) {}

    // Just before it is tracked, so what it ends can still be looked up.
    virtual void see_task(const TaskRecord& /*record*/, Ending /*ending*/) {}

    // Just after it has become `row`. Samples that are left out, in a pause or by --region, do not come.
    virtual void see_sample(const SampleRecord& /*record*/, const result::Sample& /*row*/) {}

    // What it has to say of every sample of the thread at this moment, above `outer`.
    virtual result::LabelId labels_of(uint32_t /*tid*/, result::LabelId outer) { return outer; }

    // Where a part ends, all that is held back must be written.
    virtual void end_batch(Nanoseconds /*horizon*/, bool /*ends_part*/) {}

    // Between batches: what it appends now survives a kill, and what it holds back does not.
    virtual void before_commit() {}

    // After every ledger has ended a part: the ids of its rows mean nothing from here on.
    virtual void forget_ids() {}
};

using OpenLedger = std::unique_ptr<Ledger> (*)(LedgerContext& context);

// The OpenLedger of a class.
template <class Kind>
std::unique_ptr<Ledger> open_ledger(LedgerContext& context) {
    return std::make_unique<Kind>(context);
}

}  // namespace sepia::collector
