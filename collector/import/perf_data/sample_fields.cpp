#include "collector/import/perf_data/sample_fields.h"

#include <bit>

#include "common/symbols/byte_reader.h"

namespace sepia::collector::perf_data {
namespace {

using symbols::ByteReader;

constexpr size_t kWord = sizeof(uint64_t);
constexpr uint64_t kBranchCounters = 1 << 19;
constexpr uint64_t kTrailerAfterTime =
    PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;

std::string_view take_words(ByteReader& in, uint64_t count, uint64_t words_each = 1) {
    return in.bytes(std::min<uint64_t>(count, UINT32_MAX) * words_each * kWord);
}

// A sample's fields are counted from its start, and those that end any other record from its end.
uint64_t word_of(const Record& record, uint64_t fields_before, uint64_t fields_after) {
    const size_t offset = record.type == PERF_RECORD_SAMPLE
                              ? std::popcount(fields_before) * kWord
                              : record.body.size() - (std::popcount(fields_after) + 1) * kWord;
    return offset < record.body.size() ? ByteReader(record.body.substr(offset)).read<uint64_t>() : 0;
}

// perf sees to it that all events have their id at the same place.
uint64_t id_of(const Record& record, uint64_t fields) {
    if ((fields & PERF_SAMPLE_IDENTIFIER) != 0) return word_of(record, 0, 0);
    if ((fields & PERF_SAMPLE_ID) == 0) return 0;
    return word_of(record, fields & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR),
                   fields & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
}

void parse_readings(ByteReader& in, uint64_t format, SampleFields& sample) {
    const auto skip = [&](uint64_t fields) { take_words(in, std::popcount(format & fields)); };
    constexpr uint64_t kTimes = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    const bool is_group = (format & PERF_FORMAT_GROUP) != 0;
    uint64_t left = is_group ? in.read<uint64_t>() : 1;
    if (is_group) skip(kTimes);
    for (; left != 0 && !in.failed(); --left) {
        const auto value = in.read<uint64_t>();
        if (!is_group) skip(kTimes);
        if ((format & PERF_FORMAT_ID) != 0) sample.readings.emplace_back(in.read<uint64_t>(), value);
        skip(PERF_FORMAT_LOST);
    }
}

std::string_view parse_branches(ByteReader& in, uint64_t kinds) {
    const auto count = in.read<uint64_t>();
    if ((kinds & PERF_SAMPLE_BRANCH_HW_INDEX) != 0) take_words(in, 1);
    const std::string_view branches = take_words(in, count, 3);
    if ((kinds & kBranchCounters) != 0) take_words(in, count);
    return branches;
}

void parse_stack(ByteReader& in, SampleFields& sample) {
    const std::string_view reserved = in.bytes(in.read<uint64_t>());
    if (reserved.empty()) return;
    sample.stack = reserved.substr(0, in.read<uint64_t>());
    sample.stack_was_cut = sample.stack.size() == reserved.size();
}

}  // namespace

std::optional<Stamp> stamp_of(const Record& record, const Recording& recording) {
    if (recording.events.empty()) return std::nullopt;
    const perf_event_attr& first = recording.events.front().attributes;
    const bool is_sample = record.type == PERF_RECORD_SAMPLE;
    if (!is_sample && !first.sample_id_all) return Stamp{};

    Stamp stamp;
    const uint64_t id = id_of(record, first.sample_type);
    if (const auto counter = recording.counters.find(id); counter != recording.counters.end()) {
        stamp.counter = counter->second;
    } else if (id != 0 && recording.events.size() > 1) {
        return is_sample ? std::nullopt : std::optional(stamp);
    }
    const uint64_t fields = recording.events[stamp.counter.event].attributes.sample_type;
    if ((fields & PERF_SAMPLE_TIME) != 0) {
        stamp.time = word_of(record, fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID),
                             fields & kTrailerAfterTime);
    }
    if (stamp.time > INT64_MAX) stamp.time = 0;
    return stamp;
}

std::optional<SampleFields> parse_sample(std::string_view body, const perf_event_attr& attributes) {
    ByteReader in(body);
    const auto has = [&](uint64_t field) { return (attributes.sample_type & field) != 0; };
    const auto word = [&](uint64_t field) { return has(field) ? in.read<uint64_t>() : 0; };
    const auto skip = [&](uint64_t fields) {
        take_words(in, std::popcount(attributes.sample_type & fields));
    };

    SampleFields sample;
    skip(PERF_SAMPLE_IDENTIFIER);
    sample.address = word(PERF_SAMPLE_IP);
    if (has(PERF_SAMPLE_TID)) {
        sample.pid = in.read<uint32_t>();
        sample.tid = in.read<uint32_t>();
    }
    skip(PERF_SAMPLE_TIME);
    sample.data_address = word(PERF_SAMPLE_ADDR);
    skip(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
    if (has(PERF_SAMPLE_CPU)) sample.cpu = static_cast<uint32_t>(in.read<uint64_t>());
    if (has(PERF_SAMPLE_PERIOD)) sample.period = in.read<uint64_t>();
    if (has(PERF_SAMPLE_READ)) parse_readings(in, attributes.read_format, sample);
    sample.chain = take_words(in, word(PERF_SAMPLE_CALLCHAIN));
    if (has(PERF_SAMPLE_RAW)) sample.raw = in.bytes(in.read<uint32_t>());
    if (has(PERF_SAMPLE_BRANCH_STACK)) sample.branches = parse_branches(in, attributes.branch_sample_type);

    // Any other ABI adds registers of its own, which hide where the fields after them are.
    const auto take_registers = [&](uint64_t abi, uint64_t mask) {
        if (abi <= PERF_SAMPLE_REGS_ABI_64) return take_words(in, abi != 0 ? std::popcount(mask) : 0);
        return std::string_view();
    };
    const auto checked = [&] { return in.failed() ? std::nullopt : std::optional(std::move(sample)); };
    sample.register_abi = word(PERF_SAMPLE_REGS_USER);
    sample.registers = take_registers(sample.register_abi, attributes.sample_regs_user);
    if (sample.register_abi > PERF_SAMPLE_REGS_ABI_64) return checked();
    if (has(PERF_SAMPLE_STACK_USER)) parse_stack(in, sample);
    sample.weight = word(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT);
    sample.data_source = word(PERF_SAMPLE_DATA_SRC);
    if (!has(PERF_SAMPLE_CGROUP)) return checked();

    skip(PERF_SAMPLE_TRANSACTION);
    const uint64_t abi = word(PERF_SAMPLE_REGS_INTR);
    take_registers(abi, attributes.sample_regs_intr);
    skip(PERF_SAMPLE_PHYS_ADDR);
    if (abi <= PERF_SAMPLE_REGS_ABI_64) sample.cgroup = in.read<uint64_t>();
    return checked();
}

}  // namespace sepia::collector::perf_data
