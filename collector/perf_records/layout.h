// The parser of perf's samples, and of the fields that end its other records. An event's attributes say
// which there are. It is all inline, so that a caller pays only for the fields that it uses.
#pragma once

#include <bit>
#include <optional>

#include "collector/perf_records/sample.h"

namespace sepia::collector::perf_records {

// Any later field could change the meaning of these.
inline constexpr uint64_t kKnownFields = (perf_abi::kSampleWeightStruct << 1) - 1;

class Layout {
public:
    // For a sample_type alone: no readings, registers or extras of branches.
    constexpr explicit Layout(uint64_t fields)
        : fields_(fields),
          head_bytes_(bytes_of(kHeadFields)),
          trailer_bytes_(bytes_of(kTrailerFields)),
          id_(has(PERF_SAMPLE_IDENTIFIER) ? place_of(PERF_SAMPLE_IDENTIFIER, 0, 0)
                                          : place_of(PERF_SAMPLE_ID, kUpToTime | PERF_SAMPLE_ADDR,
                                                     PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)),
          thread_(place_of(PERF_SAMPLE_TID, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP,
                           PERF_SAMPLE_TIME | kTrailerAfterTime)),
          time_(place_of(PERF_SAMPLE_TIME, kUpToTime & ~uint64_t{PERF_SAMPLE_TIME}, kTrailerAfterTime)) {}

    explicit Layout(const perf_event_attr& attributes) : Layout(attributes.sample_type) {
        read_format_ = attributes.read_format;
        branch_kinds_ = attributes.branch_sample_type;
        user_mask_ = attributes.sample_regs_user;
        user_words_ = std::popcount(attributes.sample_regs_user);
        interrupted_words_ = std::popcount(attributes.sample_regs_intr);
        if (!attributes.sample_id_all) trailer_bytes_ = 0;
    }

    // Whether it has any of them.
    constexpr bool has(uint64_t fields) const { return (fields_ & fields) != 0; }
    constexpr bool has_tail() const { return has(~kHeadFields); }
    uint64_t user_register_mask() const { return user_mask_; }
    uint64_t branch_kinds() const { return branch_kinds_; }

    // These three take a record of any type, and give 0 where it has no such field.
    struct Thread {
        uint32_t pid = 0;
        uint32_t tid = 0;
    };
    uint64_t id_of(const Record& record) const { return word_at(id_, record); }
    uint64_t time_of(const Record& record) const { return word_at(time_, record); }
    Thread thread_of(const Record& record) const { return thread_in(word_at(thread_, record)); }

    // For a record that is no sample. Nothing where it is too short for the fields that should end it.
    std::optional<Record> without_trailer(Record record) const {
        if (record.body.size() < trailer_bytes_) return std::nullopt;
        record.body.remove_suffix(trailer_bytes_);
        return record;
    }

    // These two take a sample's body, and give false where it is too short.
    [[gnu::always_inline]] inline bool parse_head(std::string_view body, SampleHead& head) const;
    [[gnu::always_inline]] inline bool parse_tail(std::string_view body, SampleTail& tail) const;

private:
    using ByteReader = symbols::ByteReader;

    static constexpr uint64_t kUpToTime =
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    static constexpr uint64_t kTrailerAfterTime =
        PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    static constexpr uint64_t kTrailerFields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | kTrailerAfterTime;
    static constexpr uint64_t kHeadFields =
        kTrailerFields | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD;
    static constexpr uint64_t kFieldsAfterSource =
        PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_PHYS_ADDR | perf_abi::kSampleCgroup |
        perf_abi::kSampleDataPageSize | perf_abi::kSampleCodePageSize | perf_abi::kSampleAux;

    // A sample's fields are counted from its start, and those that end any other record from its end.
    struct Place {
        bool exists = false;
        uint8_t from_start = 0;
        uint8_t from_end = 0;
    };

    constexpr uint8_t bytes_of(uint64_t fields) const { return std::popcount(fields_ & fields) * kWord; }
    constexpr Place place_of(uint64_t field, uint64_t before_in_sample, uint64_t after_in_trailer) const {
        return {has(field), bytes_of(before_in_sample), bytes_of(field | after_in_trailer)};
    }
    uint64_t word_at(Place place, const Record& record) const {
        if (!place.exists || (!record.is_sample() && trailer_bytes_ == 0)) return 0;
        return value_at<uint64_t>(
            record.body, record.is_sample() ? place.from_start : record.body.size() - place.from_end);
    }
    static Thread thread_in(uint64_t word) {
        return {static_cast<uint32_t>(word), static_cast<uint32_t>(word >> 32)};
    }

    Readings take_readings(ByteReader& in) const;
    std::string_view take_branches(ByteReader& in) const;
    static bool take_registers(ByteReader& in, uint8_t words, SampledRegisters& registers);

    uint64_t fields_;
    uint8_t head_bytes_;
    uint8_t trailer_bytes_;
    Place id_;
    Place thread_;
    Place time_;
    uint8_t user_words_ = 0;
    uint8_t interrupted_words_ = 0;
    uint64_t user_mask_ = 0;
    uint64_t read_format_ = 0;
    uint64_t branch_kinds_ = 0;
};

inline bool Layout::parse_head(std::string_view body, SampleHead& head) const {
    if (body.size() < head_bytes_) return false;
    const char* next = body.data();
    const auto word = [&next] {
        uint64_t value = 0;
        std::memcpy(&value, next, kWord);
        next += kWord;
        return value;
    };
    if (has(PERF_SAMPLE_IDENTIFIER)) word();
    if (has(PERF_SAMPLE_IP)) head.address = word();
    if (has(PERF_SAMPLE_TID)) {
        const Thread thread = thread_in(word());
        head.pid = thread.pid;
        head.tid = thread.tid;
    }
    if (has(PERF_SAMPLE_TIME)) head.time = word();
    if (has(PERF_SAMPLE_ADDR)) head.data_address = word();
    if (has(PERF_SAMPLE_ID)) word();
    if (has(PERF_SAMPLE_STREAM_ID)) word();
    if (has(PERF_SAMPLE_CPU)) head.cpu = static_cast<uint32_t>(word());
    if (has(PERF_SAMPLE_PERIOD)) head.period = word();
    return true;
}

// A group's times come before its entries; a lone counter's, between its value and its id.
inline Readings Layout::take_readings(ByteReader& in) const {
    const auto words_of = [this](uint64_t field) { return (read_format_ & field) != 0 ? 1U : 0U; };
    const unsigned times =
        words_of(PERF_FORMAT_TOTAL_TIME_ENABLED) + words_of(PERF_FORMAT_TOTAL_TIME_RUNNING);
    const bool is_group = (read_format_ & PERF_FORMAT_GROUP) != 0;
    const uint64_t count = is_group ? in.read<uint64_t>() : 1;
    if (is_group) take_words(in, times);
    const unsigned before_id = 1 + (is_group ? 0 : times);
    const unsigned each = before_id + words_of(PERF_FORMAT_ID) + words_of(perf_abi::kFormatLost);
    const std::string_view entries = take_words(in, count, each);
    if (words_of(PERF_FORMAT_ID) == 0) return {};
    return {entries, static_cast<uint32_t>(each * kWord), static_cast<uint32_t>(before_id * kWord)};
}

inline std::string_view Layout::take_branches(ByteReader& in) const {
    const auto count = in.read<uint64_t>();
    if ((branch_kinds_ & perf_abi::kBranchHardwareIndex) != 0) take_words(in, 1);
    const std::string_view branches = take_words(in, count, sizeof(Branch) / kWord);
    if ((branch_kinds_ & perf_abi::kBranchCounters) != 0) take_words(in, count);
    return branches;
}

// False for any other ABI, which adds registers of its own. They hide where the fields after them are.
inline bool Layout::take_registers(ByteReader& in, uint8_t words, SampledRegisters& registers) {
    registers.abi = in.read<uint64_t>();
    if (registers.abi > PERF_SAMPLE_REGS_ABI_64) return false;
    if (registers.abi != PERF_SAMPLE_REGS_ABI_NONE) registers.words = in.bytes(words * kWord);
    return true;
}

// In the order of the kernel's perf_output_sample(). The comment in its header has AUX too early.
inline bool Layout::parse_tail(std::string_view body, SampleTail& tail) const {
    ByteReader in(body);
    in.bytes(head_bytes_);
    if (has(PERF_SAMPLE_READ)) tail.readings = take_readings(in);
    if (has(PERF_SAMPLE_CALLCHAIN)) tail.chain = take_words(in, in.read<uint64_t>());
    if (has(PERF_SAMPLE_RAW)) tail.raw = in.bytes(in.read<uint32_t>());
    if (has(PERF_SAMPLE_BRANCH_STACK)) tail.branches = take_branches(in);
    if (has(PERF_SAMPLE_REGS_USER) && !take_registers(in, user_words_, tail.user_registers))
        return !in.failed();
    if (has(PERF_SAMPLE_STACK_USER)) {
        if (const std::string_view reserved = in.bytes(in.read<uint64_t>()); !reserved.empty()) {
            tail.stack = reserved.substr(0, in.read<uint64_t>());
            tail.stack_was_cut = tail.stack.size() == reserved.size();
        }
    }
    if (has(PERF_SAMPLE_WEIGHT | perf_abi::kSampleWeightStruct)) tail.weight = in.read<uint64_t>();
    if (has(PERF_SAMPLE_DATA_SRC)) tail.data_source = in.read<uint64_t>();
    if (!has(kFieldsAfterSource)) return !in.failed();

    if (has(PERF_SAMPLE_TRANSACTION)) in.bytes(kWord);
    if (has(PERF_SAMPLE_REGS_INTR) && !take_registers(in, interrupted_words_, tail.interrupted_registers))
        return !in.failed();
    if (has(PERF_SAMPLE_PHYS_ADDR)) in.bytes(kWord);
    if (has(perf_abi::kSampleCgroup)) tail.cgroup = in.read<uint64_t>();
    if (has(perf_abi::kSampleDataPageSize)) in.bytes(kWord);
    if (has(perf_abi::kSampleCodePageSize)) in.bytes(kWord);
    if (has(perf_abi::kSampleAux)) tail.aux = in.bytes(in.read<uint64_t>());
    return !in.failed();
}

}  // namespace sepia::collector::perf_records
