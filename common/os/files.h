// Reading and writing whole files, /proc and /sys included.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/os/descriptor.h"

namespace sepia::os {

// Empty, with errno set, on failure. Never blocks on a FIFO.
Descriptor open_for_reading(const std::string& path);

// Nothing, with errno set, on failure; EFBIG beyond `limit` bytes.
std::optional<std::string> read_file(const std::string& path, size_t limit = size_t{256} << 20);

// The decimal number that a file such as a sysctl starts with.
std::optional<int64_t> read_number(const std::string& path);

// False, with errno set, where not all of it was written.
bool write_all(int descriptor, std::string_view bytes);

// Creates or replaces the file. Throws Error.
void write_file(const std::string& path, std::string_view bytes);

bool exists(const std::string& path);
bool is_directory(const std::string& path);

// The entries' names, sorted; none where it cannot be read.
std::vector<std::string> list_directory(const std::string& path);

std::string base_name(std::string_view path);
std::string directory_name(std::string_view path);

}  // namespace sepia::os
