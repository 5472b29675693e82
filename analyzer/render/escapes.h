// Keeps a name as text within JSON, HTML and XML.
#pragma once

#include <string>
#include <string_view>

namespace sepia::analyzer {

// With its quotes. ASCII alone, which also keeps the C1 control characters from a terminal.
std::string json_text(std::string_view raw);

// For an element's content. `text` is printable.
std::string markup_text(std::string_view text);

}  // namespace sepia::analyzer
