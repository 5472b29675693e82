// Tells CPython by the names of its files, for the choice of a backend and for advice. Walks do not rely on
// it.
#pragma once

#include <string>
#include <string_view>

namespace sepia::collector::python {

// As python3, python3.13t and libpython3.12.so.1.0 are.
bool is_named_as_python(std::string_view path);

// The same, or an extension module, as is mapped by a program that has the interpreter linked in.
bool belongs_to_python(std::string_view path);

// It is named so, or leads to a file that is, or is a script for one.
bool is_plainly_python(const std::string& program);

}  // namespace sepia::collector::python
