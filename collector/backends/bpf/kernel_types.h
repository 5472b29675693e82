// The few of the kernel's types that the programs read. To read and search all 6 MB of its BTF takes as long
// as the rest of a short collection, so these are kept in the cache.
#pragma once

#include <string>
#include <string_view>

struct btf;

namespace sepia::collector::bpf {

// As raw BTF, with the running kernel's offsets. `wanted` are the types of the BPF object in `object`. Throws
// Refusal.
std::string kernel_types_for(const btf& wanted, std::string_view object);

}  // namespace sepia::collector::bpf
