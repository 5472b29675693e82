// What root makes on behalf of the user who ran sudo is that user's.
#pragma once

#include <cstdint>
#include <string>

namespace sepia::os {

// Under sudo, the user who ran it.
uint32_t invoking_user();

// Both do nothing but under sudo, and leave it root's where the file system refuses.
void give_to_sudo_user(int descriptor);
void give_to_sudo_user(const std::string& directory);

}  // namespace sepia::os
