#include "collector/managed/hotspot/encodings.h"

#include <algorithm>

namespace sepia::collector::managed::hotspot {
namespace {

constexpr uint32_t kFirstJavaWithoutZeroBytes = 20;
constexpr uint8_t kFirstContinuingByte = 192;
constexpr uint8_t kLongLineEntry = 0xff;

uint32_t read_difference(symbols::ByteReader& bytes, uint32_t version) {
    const uint32_t folded = read_number(bytes, version);
    return (folded >> 1) ^ (0 - (folded & 1));
}

std::string_view primitive_type(char letter) {
    constexpr std::string_view kLetters = "BCDFIJSZ";
    constexpr std::string_view kTypes[] = {"byte", "char", "double", "float",
                                           "int",  "long", "short",  "boolean"};
    const size_t index = kLetters.find(letter);
    return index != std::string_view::npos ? kTypes[index] : "?";
}

}  // namespace

uint32_t read_number(symbols::ByteReader& bytes, uint32_t version) {
    const uint32_t excluded = version >= kFirstJavaWithoutZeroBytes ? 1 : 0;
    uint32_t sum = 0;
    for (unsigned shift = 0; shift <= 24; shift += 6) {
        const auto byte = bytes.read<uint8_t>();
        sum += (byte - excluded) << shift;
        if (byte < kFirstContinuingByte) break;
    }
    return sum;
}

std::vector<LineStart> decode_lines(std::string_view table, uint32_t version) {
    std::vector<LineStart> lines;
    symbols::ByteReader bytes(table);
    LineStart entry;
    while (const auto first = bytes.read<uint8_t>()) {
        entry.bytecode += first == kLongLineEntry ? read_difference(bytes, version) : first >> 3;
        entry.line += first == kLongLineEntry ? read_difference(bytes, version) : first & 7;
        if (!bytes.failed()) lines.push_back(entry);
    }
    std::stable_sort(lines.begin(), lines.end(),
                     [](LineStart one, LineStart other) { return one.bytecode < other.bytecode; });
    return lines;
}

uint32_t line_at(const std::vector<LineStart>& lines, uint32_t bytecode) {
    const auto next = std::ranges::upper_bound(lines, bytecode, {}, &LineStart::bytecode);
    return next != lines.begin() ? next[-1].line : 0;
}

std::string class_name_of(std::string_view internal_name) {
    constexpr std::string_view kLambda = "$$Lambda";
    const size_t lambda = internal_name.find(kLambda);
    const size_t end = lambda != std::string_view::npos
                           ? lambda + kLambda.size()
                           : std::min(internal_name.find("+0x"), internal_name.find("/0x"));
    std::string name(internal_name.substr(0, end));
    std::ranges::replace(name, '/', '.');
    return name;
}

std::string parameters_of(std::string_view signature) {
    std::string text = "(";
    for (size_t at = 1; at < signature.size() && signature[at] != ')'; ++at) {
        const size_t type = signature.find_first_not_of('[', at);
        const bool is_class = type != std::string_view::npos && signature[type] == 'L';
        const size_t last = is_class ? signature.find(';', type) : type;
        if (last == std::string_view::npos) break;
        if (text.size() > 1) text += ", ";
        text += is_class ? class_name_of(signature.substr(type + 1, last - type - 1))
                         : std::string(primitive_type(signature[type]));
        for (; at < type; ++at) text += "[]";
        at = last;
    }
    return text + ")";
}

}  // namespace sepia::collector::managed::hotspot
