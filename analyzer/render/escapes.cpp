#include "analyzer/render/escapes.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/render/characters.h"

namespace sepia::analyzer {

std::string json_text(std::string_view raw) {
    const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\'; };
    std::string json = std::all_of(raw.begin(), raw.end(), is_plain)
                           ? std::string(1, '"').append(raw).append(1, '"')
                           : nlohmann::json(valid_utf8(raw)).dump(-1, ' ', true);
    // So that it can stand within a script element.
    for (size_t at = json.find("</"); at != std::string::npos; at = json.find("</", at))
        json.insert(at + 1, 1, '\\');
    return json;
}

std::string markup_text(std::string_view text) {
    std::string escaped;
    for (size_t index = 0; index < text.size(); ++index) {
        const std::string_view rest = text.substr(index, 3);
        // U+FFFE and U+FFFF are UTF-8, but not XML.
        if (rest == "\xEF\xBF\xBE" || rest == "\xEF\xBF\xBF") {
            escaped += rest.back() == '\xBE' ? R"(\xef\xbf\xbe)" : R"(\xef\xbf\xbf)";
            index += 2;
        } else if (rest[0] == '<' || rest[0] == '>' || rest[0] == '&') {
            escaped += rest[0] == '<' ? "&lt;" : rest[0] == '>' ? "&gt;" : "&amp;";
        } else {
            escaped += rest[0];
        }
    }
    return escaped;
}

}  // namespace sepia::analyzer
