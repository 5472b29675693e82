#include "analyzer/render/characters.h"

#include <fmt/format.h>

#include <algorithm>

namespace sepia::analyzer {
namespace {

struct Character {
    char32_t code = 0;
    size_t size = 0;  // 0 where the bytes are not UTF-8 (RFC 3629, section 3).
};

Character first_character(std::string_view bytes) {
    const auto lead = static_cast<unsigned char>(bytes.front());
    if (lead < 0x80) return {lead, 1};
    const size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC0 || lead > 0xF4 || bytes.size() < size) return {};
    char32_t code = lead & (0x7F >> size);
    for (size_t index = 1; index < size; ++index) {
        if (!is_continuation(bytes[index])) return {};
        code = code << 6 | (bytes[index] & 0x3F);
    }
    constexpr char32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
    if (code < kLeast[size] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return {};
    return {code, size};
}

bool is_control(char32_t code) {
    const bool moves_text = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || moves_text;
}

std::string escape(std::string_view bytes, bool controls) {
    if (std::all_of(bytes.begin(), bytes.end(), [](char byte) { return byte >= ' ' && byte <= '~'; })) {
        return std::string(bytes);
    }
    std::string text;
    while (!bytes.empty()) {
        const Character character = first_character(bytes);
        const bool keep = character.size != 0 && !(controls && is_control(character.code));
        if (keep) {
            text += bytes.substr(0, character.size);
        } else {
            text += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
        }
        bytes.remove_prefix(keep ? character.size : 1);
    }
    return text;
}

// fmt knows which characters are wide, whatever the locale: it pads only a narrow one to two columns.
size_t character_width(std::string_view character) {
    return character.size() > 1 && fmt::formatted_size("{:2}", character) == character.size() ? 2 : 1;
}

size_t first_size(std::string_view text) {
    return std::max<size_t>(first_character(text).size, 1);
}

}  // namespace

std::string valid_utf8(std::string_view bytes) {
    return escape(bytes, false);
}

std::string printable(std::string_view bytes) {
    return escape(bytes, true);
}

size_t display_width(std::string_view text) {
    size_t width = 0;
    while (!text.empty()) {
        const size_t size = first_size(text);
        width += character_width(text.substr(0, size));
        text.remove_prefix(size);
    }
    return width;
}

std::string_view head(std::string_view text, size_t width) {
    size_t end = 0;
    while (end < text.size()) {
        const size_t size = first_size(text.substr(end));
        const size_t needed = character_width(text.substr(end, size));
        if (needed > width) break;
        width -= needed;
        end += size;
    }
    return text.substr(0, end);
}

std::string_view tail(std::string_view text, size_t width) {
    for (size_t remaining = display_width(text); remaining > width;) {
        const size_t size = first_size(text);
        remaining -= character_width(text.substr(0, size));
        text.remove_prefix(size);
    }
    return text;
}

std::vector<std::string_view> wrapped(std::string_view text, size_t width) {
    std::vector<std::string_view> lines;
    for (size_t end = 0; (end = head(text, width).size()) != text.size();) {
        const size_t space = text.rfind(' ', end);
        if (space != std::string_view::npos && space > 0) end = space;
        lines.push_back(text.substr(0, end));
        text.remove_prefix(end + (text[end] == ' ' ? 1 : 0));
    }
    lines.push_back(text);
    return lines;
}

}  // namespace sepia::analyzer
