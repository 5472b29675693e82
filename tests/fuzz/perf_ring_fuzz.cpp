// The input is a stretch of a perf ring.
#include "arch/perf_registers.h"
#include "collector/backends/perf/decoder.h"
#include "common/symbols/other_systems.h"
#include "tests/fuzz/batch_check.h"

using namespace sepia;
using collector::perf::Decoder;
using collector::perf::kCommonLayout;

namespace {

constexpr uint64_t kStacks = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
constexpr uint64_t kAccess = PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
constexpr uint64_t kFieldsById[] = {0, PERF_SAMPLE_PERIOD, kStacks, PERF_SAMPLE_PERIOD | kStacks | kAccess,
                                    PERF_SAMPLE_BRANCH_STACK | kStacks};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    Decoder decoder;
    for (size_t id = 0; id < std::size(kFieldsById); ++id) {
        perf_event_attr attributes{};
        attributes.sample_type = collector::perf::kFieldsOfEveryRecord | PERF_SAMPLE_IP | kFieldsById[id];
        attributes.sample_regs_user = arch::kSampledRegisters;
        attributes.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
        decoder.add_event(id, id, attributes);
    }
    collector::RecordBatch batch;
    batch.horizon = uint64_t{1} << 62;
    batch.stack_limit = 128;
    uint64_t lost = 0;
    for (std::string_view rest = fuzz::as_text(data, size); rest.size() >= sizeof(perf_event_header);) {
        perf_event_header header{};
        std::memcpy(&header, rest.data(), sizeof header);
        const std::string_view taken = rest.substr(0, std::max<size_t>(header.size, sizeof header));
        rest.remove_prefix(taken.size());
        const auto words = fuzz::as_words(taken);
        const auto record = std::as_bytes(std::span(words));
        collector::perf::ParsedSample parsed;
        const bool is_sound = decoder.parse_sample(record, parsed);
        const size_t before = batch.samples.size();
        decoder.decode(record, batch, lost);
        if (batch.samples.size() == before) continue;
        const collector::SampleRecord& sample = batch.samples.back();
        const auto unparsed = collector::perf_records::record_in(record);
        const unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
        const bool is_ours = mode <= PERF_RECORD_MISC_USER;
        const bool has_its_address = is_ours ? parsed.head.address == sample.address
                                             : symbols::other_system_at(sample.address) != nullptr;
        fuzz::require(is_sound && has_its_address && kCommonLayout.thread_of(unparsed).pid == sample.pid &&
                          kCommonLayout.time_of(unparsed) == sample.time,
                      "each way to read a sample agrees with decoding it");
    }
    fuzz::check_batch(batch, std::size(kFieldsById));
    return 0;
}
