#include "collector/import/perf_stat_fields.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

constexpr std::string_view kDigits = "0123456789";

// "cpu/event=1" has one slash, and no space as in a metric's "M/sec of all". A spreadsheet's
// "#N/A" is no event either.
bool opens_terms(const std::string& field) {
    return std::count(field.begin(), field.end(), '/') == 1 && field.front() != '/' && field.front() != '#' &&
           field.find(' ') == std::string::npos && !field.ends_with("/sec");
}

void rejoin_terms(Fields& fields) {
    const auto open = std::find_if(fields.begin(), fields.end(), opens_terms);
    if (open == fields.end()) return;
    for (auto last = open + 1; last != fields.end() && !last->empty() && !is_numeral(*last); ++last) {
        if (last->find('/') == std::string::npos) continue;
        *open = text::join({open, last + 1}, ",");
        fields.erase(open + 1, last + 1);
        return;
    }
}

// Spaces of any width and apostrophes only ever separate thousands.
std::string without_spacing(std::string_view text) {
    std::string bare(text);
    for (const std::string_view space : {" ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x99"}) {
        for (size_t at = bare.find(space); at != std::string::npos; at = bare.find(space, at))
            bare.erase(at, space.size());
    }
    return bare;
}

}  // namespace

Fields split_stat_fields(std::string_view line, char separator) {
    Fields fields(1);
    bool quoted = false;
    for (const char letter : line) {
        if (letter == '"') {
            quoted = !quoted;
        } else if (letter == separator && !quoted) {
            fields.emplace_back();
        } else {
            fields.back() += letter;
        }
    }
    for (std::string& field : fields) field = std::string(text::trim(field));
    if (separator == ',') rejoin_terms(fields);
    return fields;
}

bool is_digits(std::string_view text) {
    return !text.empty() && text.find_first_not_of(kDigits) == std::string_view::npos;
}

bool is_numeral(std::string_view text) {
    if (text.empty() || kDigits.find(text.front()) == std::string_view::npos) return false;
    return is_digits(text) ||
           without_spacing(text).find_first_not_of("0123456789.,eE+-") == std::string::npos;
}

long double read_numeral(std::string_view text, bool whole) {
    if (const auto exact = text::parse_integer<uint64_t>(text)) return *exact;
    std::string bare = without_spacing(text);
    const size_t last = bare.find_last_of(".,");
    if (last != std::string::npos) {
        const char mark = bare[last];
        const bool repeated = bare.find(mark) != last;
        const bool mixed = bare.find(mark == '.' ? ',' : '.') != std::string::npos;
        const bool three_follow = bare.size() - last == 4 && is_digits(bare.substr(last + 1));
        const bool could_group = three_follow && !mixed && (repeated || (last <= 3 && bare.front() != '0'));
        if (could_group && !repeated && !whole)
            throw Error(fmt::format("'{}' may have a decimal mark or a thousands separator", text));
        if (repeated && !could_group) throw Error(fmt::format("'{}' is not a number", text));
        if (!could_group) bare[last] = '\n';
        std::erase_if(bare, [](char letter) { return letter == '.' || letter == ','; });
        std::replace(bare.begin(), bare.end(), '\n', '.');
    }
    if (const auto exact = text::parse_integer<uint64_t>(bare)) return *exact;
    const auto number = text::parse_real(bare);
    if (!number) throw Error(fmt::format("'{}' is not a number", text));
    if (*number < 0) throw Error(fmt::format("'{}' is negative, which no count or time can be", text));
    if (*number >= 0x1p64) throw Error(fmt::format("'{}' is larger than any counter", text));
    return *number;
}

std::string from_utf16(std::string_view bytes) {
    const bool little = bytes.starts_with("\xFF\xFE");
    if (!little && !bytes.starts_with("\xFE\xFF")) return std::string(bytes);
    std::string text;
    for (size_t at = 2; at + 1 < bytes.size(); at += 2) {
        const auto low = static_cast<unsigned char>(bytes[at + (little ? 0 : 1)]);
        const bool ascii = bytes[at + (little ? 1 : 0)] == 0 && low < 0x80;
        text += ascii ? static_cast<char>(low) : ' ';  // perf's only other characters are spaces in numbers.
    }
    return text;
}

}  // namespace sepia::collector
