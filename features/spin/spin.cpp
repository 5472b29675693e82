#include "features/spin/spin.h"

#include <elf.h>

#include <array>

#include "arch/spin_loops.h"
#include "collector/ledgers/ledger_context.h"
#include "common/result/spin.h"

namespace sepia::features {
namespace {

// Most instructions of a large program are sampled once, and those of a spin loop over and over.
constexpr uint8_t kExaminedAtSample = 2;

bool spins_at(const elf::Image& image, uint64_t offset) {
    if (offset >= image.size()) return false;
    const uint64_t from = offset - std::min<uint64_t>(offset, arch::kSpinLoopBytes);
    std::array<char, 2 * arch::kSpinLoopBytes> room{};
    const std::span code = std::span(room).first(std::min<uint64_t>(room.size(), image.size() - from));
    std::array<char, EI_NIDENT> identity{};
    return image.read(FileOffset{from}, std::as_writable_bytes(code)) &&
           image.read(FileOffset{0}, std::as_writable_bytes(std::span(identity))) &&
           arch::is_in_spin_loop({code.data(), code.size()}, offset - from, identity[EI_CLASS] == ELFCLASS64);
}

class SpinLedger final : public collector::Ledger {
public:
    explicit SpinLedger(collector::LedgerContext& context) : context_(context) {}

    void see_sample(const collector::SampleRecord& record, const result::Sample& row) override {
        if (samples_.empty()) context_.rows().append(result::SpinLocation{row.leaf, 0});
        if (row.leaf >= samples_.size()) samples_.resize(2 * size_t{row.leaf} + 1);
        if (record.in_kernel || samples_[row.leaf] == kExaminedAtSample) return;
        if (++samples_[row.leaf] != kExaminedAtSample) return;
        const collector::Mapping* mapping = context_.mapping_at({record.pid, record.tid}, record.address);
        if (mapping == nullptr) return;
        const finalize::CodeSource& source = mapping->module->source();
        if (source.kind == result::ModuleKind::file && source.image &&
            spins_at(*source.image, mapping->offset_of(record.address)))
            context_.rows().append(result::SpinLocation{row.leaf, 1});
    }

    void forget_ids() override { samples_.clear(); }

private:
    collector::LedgerContext& context_;
    std::vector<uint8_t> samples_;  // By location.
};

}  // namespace

Feature spin() {
    return {.ledger = collector::open_ledger<SpinLedger>};
}

}  // namespace sepia::features
