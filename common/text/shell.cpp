#include "common/text/shell.h"

#include <algorithm>

namespace sepia::text {

std::string shell_word(const std::string& text) {
    const auto is_plain = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               std::string_view("%+,-./:=@_").find(letter) != std::string_view::npos;
    };
    if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return text;
    std::string word = "'";
    for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
    return word + "'";
}

std::vector<std::string_view> split_shell_words(std::string_view line) {
    std::vector<std::string_view> words;
    bool is_quoted = false;
    for (size_t start = 0, end = 0; start < line.size(); start = ++end) {
        for (; end < line.size() && (is_quoted || line[end] != ' '); ++end) {
            if (line[end] == '\'') is_quoted = !is_quoted;
            if (line[end] == '\\' && !is_quoted && end + 1 < line.size()) ++end;
        }
        if (end > start) words.push_back(line.substr(start, end - start));
    }
    return words;
}

}  // namespace sepia::text
