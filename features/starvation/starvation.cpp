#include "features/starvation/starvation.h"

#include "collector/ledgers/ledger_context.h"
#include "common/result/starvation.h"

namespace sepia::features {
namespace {

class StarvationLedger final : public collector::Ledger {
public:
    explicit StarvationLedger(collector::LedgerContext& context) : context_(context) {}

    void begin_batch(collector::RecordBatch& batch) override {
        if (const auto& record = batch.processes.starvation) {
            context_.rows().append(result::Starvation{record->in_line, record->throttled.value_or(0),
                                                      record->throttled.has_value()});
        }
    }

private:
    collector::LedgerContext& context_;
};

}  // namespace

Feature starvation() {
    return {.ledger = collector::open_ledger<StarvationLedger>};
}

}  // namespace sepia::features
