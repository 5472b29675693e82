// What is known of where systems and languages keep their libraries. Ask OwnCode, which also obeys --own.
#pragma once

#include <string_view>

#include "common/result/rows.h"

namespace sepia::analyzer {

// The kernel, a system's or compiler's shared library, or a file of a script's standard library. A program is
// never one, wherever it is installed: it is what the user chose to profile.
bool is_system_module(const result::Module& module);

// An interpreter or a virtual machine, or the stubs that it generates.
bool runs_scripts(const result::Module& module);

// Of a standard library, though it lies in another module. `file` is its source, or empty.
bool is_library_function(const result::Module& module, const result::Function& function,
                         std::string_view file);

}  // namespace sepia::analyzer
