// The fields of a tracepoint's records, as its format describes them, and their values as text.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sepia::trace {

inline constexpr size_t kLongestFormat = 1 << 20;
inline constexpr size_t kLongestValue = 256;
inline constexpr size_t kMostFields = 48;

// Stands for any value that could be an address in the kernel.
inline constexpr const char* kKernelAddress = "[kernel]";

struct Field {
    enum class Kind : uint8_t { number, pointer, text, bytes };
    // Where its bytes are: at `offset`, or where a word there says, from the record's start or the word's
    // end.
    enum class Place : uint8_t { fixed, absolute, relative };

    std::string name;
    Kind kind = Kind::number;
    Place place = Place::fixed;
    uint32_t offset = 0;
    uint32_t size = 0;
    bool is_signed = false;
    bool may_be_address = true;

    // Names for whole values or, where `are_flags`, for bits.
    std::vector<std::pair<uint64_t, std::string>> names;
    bool are_flags = false;
};

// The fields of the text of a `format` file, without those that all events share. Loads libtraceevent, and
// must not run on two threads at once. Throws Error where that is missing, or the text is no format.
std::vector<Field> parse_format(std::string_view format);

// The bytes that make a field's value. Nothing where they lie outside the record.
std::optional<std::string_view> bytes_of(const Field& field, std::span<const std::byte> record);

// For a field that holds a number. Negative ones are extended to 64 bits.
uint64_t number_of(const Field& field, std::string_view bytes);

bool is_kernel_address(const Field& field, std::string_view bytes);

std::string text_of(const Field& field, std::string_view bytes);

}  // namespace sepia::trace
