#include "features/energy/energy.h"

#include "collector/ledgers/ledger_context.h"
#include "features/energy/energy_report.h"
#include "features/energy/power_tracks.h"

namespace sepia::features {
namespace {

class EnergyLedger final : public collector::Ledger {
public:
    explicit EnergyLedger(collector::LedgerContext& context) : context_(context) {}

    void begin_batch(collector::RecordBatch& batch) override {
        for (const collector::EnergyRecord& record : batch.energy) {
            context_.rows().append(result::Energy{context_.timeline().microseconds(record.from),
                                                  (record.to - record.from) / kMicrosecond,
                                                  record.microjoules, record.domain, record.source});
        }
    }

private:
    collector::LedgerContext& context_;
};

}  // namespace

Feature energy() {
    return {.ledger = collector::open_ledger<EnergyLedger>,
            .reports = {{.name = "energy",
                         .purpose = "The packages' power over time",
                         .make = energy_report,
                         .browsing = {.counters = power_tracks}}}};
}

}  // namespace sepia::features
