// Reads what list_lines.py prints, and says how many lines Sepia reads alike, and how many otherwise.
#include <iostream>
#include <sstream>

#include "collector/python/line_table.h"

int main() {
    size_t alike = 0;
    size_t otherwise = 0;
    for (std::string text; std::getline(std::cin, text);) {
        std::istringstream words(text);
        int version = 0;
        int first_line = 0;
        std::string hex;
        words >> version >> first_line >> hex;
        std::string bytes;
        for (size_t at = 1; at < hex.size(); at += 2)
            bytes += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
        const sepia::collector::python::LineTable table(version, bytes, first_line);
        int32_t offset = 0;
        for (uint32_t line = 0; words >> offset >> line;)
            ++(table.line_at(offset) == line ? alike : otherwise);
    }
    std::cout << alike << ' ' << otherwise << '\n';
}
