// One of perf's records, as perf_event_open(2) lays it out. Nothing in it is trusted, or need be aligned.
#pragma once

#include <span>
#include <string_view>

#include "common/pmu/perf_abi.h"
#include "common/symbols/byte_reader.h"

namespace sepia::collector::perf_records {

inline constexpr size_t kWord = sizeof(uint64_t);

struct Record {
    uint32_t type = 0;
    uint16_t misc = 0;
    std::string_view body;  // After the header.

    bool is_sample() const { return type == PERF_RECORD_SAMPLE; }
    bool has(uint16_t flag) const { return (misc & flag) != 0; }
    unsigned cpu_mode() const { return misc & PERF_RECORD_MISC_CPUMODE_MASK; }
};

// `bytes` is one record, header included. Too few give one of type 0, which no record has.
inline Record record_in(std::span<const std::byte> bytes) {
    symbols::ByteReader in({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    const auto header = in.read<perf_event_header>();
    return {header.type, header.misc, in.rest()};
}

// An absurd count fails the reader, and cannot overflow.
inline std::string_view take_words(symbols::ByteReader& in, uint64_t count, uint64_t words_each = 1) {
    return in.bytes(std::min<uint64_t>(count, UINT32_MAX) * words_each * kWord);
}

// 0 where that is not within `bytes`.
template <class Value>
Value value_at(std::string_view bytes, size_t offset) {
    Value value{};
    if (offset <= bytes.size() && bytes.size() - offset >= sizeof value)
        std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
}

// Up to the first NUL, or all of it.
inline std::string_view text_in(std::string_view bytes) {
    return bytes.substr(0, bytes.find('\0'));
}

}  // namespace sepia::collector::perf_records
