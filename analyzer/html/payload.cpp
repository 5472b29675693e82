#include "analyzer/html/payload.h"

#include <fmt/format.h>

#include "analyzer/render/characters.h"
#include "analyzer/render/gzip.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

std::string base64(std::string_view bytes) {
    constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string text;
    text.reserve(bytes.size() / 3 * 4 + 4);
    for (size_t at = 0; at < bytes.size(); at += 3) {
        const std::string_view group = bytes.substr(at, 3);
        uint32_t bits = 0;
        for (size_t index = 0; index < group.size(); ++index)
            bits |= uint32_t{static_cast<uint8_t>(group[index])} << (16 - 8 * index);
        for (size_t index = 0; index < 4; ++index)
            text += index <= group.size() ? kDigits[bits >> (18 - 6 * index) & 63] : '=';
    }
    return text;
}

}  // namespace

void Payload::add_member(std::string_view name, std::string_view json) {
    members_ += fmt::format(R"("{}":{},)", name, json);
}

void Payload::add_column(std::string_view name, const std::vector<uint64_t>& values) {
    column_list_ += fmt::format(R"({}["{}",{}])", column_list_.empty() ? "" : ",", name, values.size());
    for (uint64_t value : values) {
        for (; value >= 0x80; value >>= 7) columns_ += static_cast<char>(value | 0x80);
        columns_ += static_cast<char>(value);
    }
}

std::string Payload::encode() const {
    return base64(gzip(fmt::format("{{{}\"columns\":[{}]}}\n{}", members_, column_list_, columns_)));
}

uint32_t TextIds::id_of(const std::string& text) {
    const auto [entry, is_new] = ids_.try_emplace(text, texts_.size());
    if (is_new) texts_.push_back(text);
    return entry->second;
}

std::string json_name(std::string_view raw) {
    return json_text(printable(raw));
}

std::string json_lines(std::string_view raw) {
    return raw.empty() ? "[]" : json_array(text::split(raw, '\n'), json_name);
}

}  // namespace sepia::analyzer
