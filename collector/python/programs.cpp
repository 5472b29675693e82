#include "collector/python/programs.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::collector::python {

bool is_named_as_python(std::string_view path) {
    std::string_view name = path.substr(path.rfind('/') + 1);
    name = name.substr(0, name.find(" (deleted)"));
    if (name.starts_with("libpython")) return true;
    if (!name.starts_with("python")) return false;
    name.remove_prefix(std::string_view("python").size());
    return name.find_first_not_of("0123456789.dt") == std::string_view::npos;
}

bool belongs_to_python(std::string_view path) {
    return is_named_as_python(path) || path.find(".cpython-3") != std::string_view::npos;
}

bool is_plainly_python(const std::string& program) {
    std::error_code ignored;
    if (is_named_as_python(program) ||
        is_named_as_python(std::filesystem::canonical(program, ignored).native()))
        return true;
    char start[256] = {};
    const os::Descriptor file = os::open_for_reading(program);
    if (!file || ::read(file.get(), start, sizeof start - 1) <= 0) return false;
    std::string_view first_bytes(start);
    const std::string_view line = text::take_until(first_bytes, '\n');
    return line.starts_with("#!") && std::ranges::any_of(text::words(line.substr(2)), is_named_as_python);
}

}  // namespace sepia::collector::python
