#include "lifetimes.h"

#include <unordered_map>

#include "collector/ledgers/ledger_context.h"
#include "common/result/feature_table.h"

namespace sepia::features {

// A thread that both began and ended while it was watched.
struct Lifetime {
    result::ThreadId thread = 0;
    Nanoseconds length = 0;
};

}  // namespace sepia::features

template <>
struct sepia::result::Schema<sepia::features::Lifetime> {
    static constexpr const char* kChunkKind = "lifetimes";

    static void fields(auto&& visit) {
        visit("thread", &features::Lifetime::thread, Coding::fresh);
        visit("length_ns", &features::Lifetime::length, Coding::plain);
    }

    static bool is_sound(const features::Lifetime& row, const Part& part) {
        return row.thread < part.threads.size();
    }
};

namespace sepia::features {
namespace {

class LifetimeLedger final : public collector::Ledger {
public:
    explicit LifetimeLedger(collector::LedgerContext& context) : context_(context) {}

    void see_task(const collector::TaskRecord& record, collector::Ending ending) override {
        if (std::holds_alternative<collector::ForkRecord>(record.change)) births_[record.tid] = record.time;
        if (!ending.thread) return;
        if (const auto birth = births_.extract(record.tid))
            context_.rows().append(
                Lifetime{context_.row_of({record.pid, record.tid}), record.time - birth.mapped()});
    }

private:
    collector::LedgerContext& context_;
    std::unordered_map<uint32_t, Nanoseconds> births_;
};

analyzer::Report lifetimes_report(const analyzer::Parts& parts, const analyzer::Request&) {
    analyzer::Table table{
        .columns = {{"thread", "Thread"}, {"seconds", "Lifetime", analyzer::Style::seconds}}};
    parts.for_each([&](const result::Part& part) {
        for (const Lifetime& row : result::read_rows<Lifetime>(part))
            table.rows.push_back({{part.threads[row.thread].name, to_seconds(row.length)}});
    });
    return {"lifetimes", {{.table = std::move(table)}}};
}

}  // namespace

Feature lifetimes() {
    return {.analysis = {{"lifetimes", "lt", "How long each thread lived", false, collector::plan_hotspots}},
            .ledger = collector::open_ledger<LifetimeLedger>,
            .reports = {{"lifetimes", "How long each thread lived", lifetimes_report, "lifetimes"}}};
}

}  // namespace sepia::features
