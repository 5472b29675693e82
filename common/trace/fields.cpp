#include "common/trace/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "common/text/split.h"

namespace sepia::trace {
namespace {

// With five levels of page tables too. Above the end are only small negative numbers and fixed pages.
constexpr uint64_t kKernelStart = 0xff00'0000'0000'0000;
constexpr uint64_t kKernelEnd = 0xffff'ffff'ff00'0000;

std::string flags_text(const Field& field, uint64_t value) {
    std::vector<std::string> words;
    for (const auto& [bits, name] : field.names) {
        if (bits == 0 && value == 0 && words.empty()) return name;
        if (bits == 0 || (value & bits) != bits) continue;
        words.push_back(name);
        value &= ~bits;
    }
    // The scheduler marks a preempted task with a bit beyond its states.
    if (words.empty() && value != 0 && field.name == "prev_state") return "R+";
    if (value != 0) words.push_back(fmt::format("{:#x}", value));
    return words.empty() ? "0" : text::join(words, "|");
}

std::string number_text(const Field& field, uint64_t value) {
    if (field.are_flags) return flags_text(field, value);
    for (const auto& [named, name] : field.names) {
        if (named == value) return name;
    }
    // What is left of the upper half is a negative number in a field that is declared unsigned.
    if (field.is_signed || value >= kKernelEnd) return std::to_string(static_cast<int64_t>(value));
    return field.kind == Field::Kind::pointer ? fmt::format("{:#x}", value) : std::to_string(value);
}

std::string bytes_text(const Field& field, std::string_view bytes) {
    const bool is_ip_address = bytes.size() == 4 && field.name.find("addr") != std::string::npos;
    std::string text;
    for (const unsigned char byte : bytes)
        text +=
            is_ip_address ? fmt::format("{}{}", text.empty() ? "" : ".", byte) : fmt::format("{:02x}", byte);
    return text;
}

}  // namespace

std::optional<std::string_view> bytes_of(const Field& field, std::span<const std::byte> record) {
    const std::string_view all(reinterpret_cast<const char*>(record.data()), record.size());
    uint64_t offset = field.offset;
    uint64_t size = field.size;
    if (offset + size > all.size()) return std::nullopt;
    if (field.place != Field::Place::fixed) {
        const uint64_t where = number_of({}, all.substr(offset, size));
        offset = (where & 0xffff) + (field.place == Field::Place::relative ? offset + size : 0);
        size = where >> 16 & 0xffff;
        if (offset + size > all.size()) return std::nullopt;
    }
    const std::string_view bytes = all.substr(offset, std::min<uint64_t>(size, kLongestValue));
    return field.kind == Field::Kind::text ? bytes.substr(0, bytes.find('\0')) : bytes;
}

uint64_t number_of(const Field& field, std::string_view bytes) {
    uint64_t value = 0;
    if (bytes.empty() || bytes.size() > sizeof value) return 0;
    std::memcpy(&value, bytes.data(), bytes.size());
    const size_t unused = 64 - 8 * bytes.size();
    return field.is_signed ? static_cast<uint64_t>(static_cast<int64_t>(value << unused) >> unused) : value;
}

bool is_kernel_address(const Field& field, std::string_view bytes) {
    if (!field.may_be_address || field.kind == Field::Kind::text) return false;
    for (; bytes.size() >= sizeof(uint64_t); bytes.remove_prefix(sizeof(uint64_t))) {
        const uint64_t value = number_of(field, bytes.substr(0, sizeof value));
        if (value >= kKernelStart && value < kKernelEnd) return true;
    }
    return false;
}

std::string text_of(const Field& field, std::string_view bytes) {
    if (is_kernel_address(field, bytes)) return kKernelAddress;
    if (field.kind == Field::Kind::text) return std::string(bytes);
    if (field.kind == Field::Kind::bytes) return bytes_text(field, bytes);
    return number_text(field, number_of(field, bytes));
}

}  // namespace sepia::trace
