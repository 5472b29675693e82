// Commands as a shell would read them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sepia::text {

// Quoted, where it has to be, so that it stays one word.
std::string shell_word(const std::string& text);

// Of a line of such words. Each keeps its quotes.
std::vector<std::string_view> split_shell_words(std::string_view line);

}  // namespace sepia::text
