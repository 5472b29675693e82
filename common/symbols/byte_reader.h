// Reads little-endian fields from bytes that cannot be trusted.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace sepia::symbols {

// After a read past the end it has failed(), is empty(), and gives zeros.
class ByteReader {
public:
    explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

    bool empty() const { return rest_.empty(); }
    bool failed() const { return failed_; }
    std::string_view rest() const { return rest_; }

    void fail() {
        rest_.remove_prefix(rest_.size());
        failed_ = true;
    }

    std::string_view bytes(uint64_t count) {
        if (count > rest_.size()) {
            fail();
            return {};
        }
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }

    // Passes over `expected` if that comes next.
    bool skip(std::string_view expected) {
        if (!rest_.starts_with(expected)) return false;
        rest_.remove_prefix(expected.size());
        return true;
    }

    template <class Value>
    Value read() {
        Value value{};
        const std::string_view taken = bytes(sizeof value);
        if (!taken.empty()) std::memcpy(&value, taken.data(), sizeof value);
        return value;
    }

    uint64_t word(bool is_64_bit) { return is_64_bit ? read<uint64_t>() : read<uint32_t>(); }
    uint64_t uleb128() { return leb128(false); }
    int64_t sleb128() { return static_cast<int64_t>(leb128(true)); }

    // Up to a NUL, which is passed over.
    std::string_view text() {
        const std::string_view taken = bytes(rest_.find('\0'));
        bytes(1);
        return taken;
    }

private:
    uint64_t leb128(bool is_signed) {
        uint64_t value = 0;
        for (unsigned shift = 0; shift < 64; shift += 7) {
            const auto byte = read<uint8_t>();
            value |= static_cast<uint64_t>(byte & 0x7f) << shift;
            if ((byte & 0x80) != 0) continue;
            if (is_signed && (byte & 0x40) != 0 && shift < 57) value |= ~uint64_t{0} << (shift + 7);
            return value;
        }
        fail();
        return 0;
    }

    std::string_view rest_;
    bool failed_ = false;
};

// The NUL-terminated text at `offset` of a string table; empty where there is none.
inline std::string_view text_at(std::string_view table, uint64_t offset) {
    return ByteReader(table.substr(std::min<uint64_t>(offset, table.size()))).text();
}

}  // namespace sepia::symbols
