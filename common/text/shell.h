// Commands as a shell would read them.
#pragma once

#include <string>

namespace sepia::text {

// Quoted, where it has to be, so that it stays one word.
std::string shell_word(const std::string& text);

}  // namespace sepia::text
