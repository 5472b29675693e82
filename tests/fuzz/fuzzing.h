// What the fuzz targets share. A target fails by crashing, so it also checks what must hold for any input.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace sepia::fuzz {

inline void require(bool holds, const char* claim) {
    if (holds) return;
    std::fprintf(stderr, "It is not true that %s.\n", claim);
    std::abort();
}

inline std::string_view as_text(const uint8_t* data, size_t size) {
    return {reinterpret_cast<const char*>(data), size};
}

// The whole words of `bytes`, aligned as in a ring, with nothing after them that may be read.
inline std::vector<uint64_t> as_words(std::string_view bytes) {
    std::vector<uint64_t> words(bytes.size() / sizeof(uint64_t));
    if (!words.empty()) std::memcpy(words.data(), bytes.data(), words.size() * sizeof(uint64_t));
    return words;
}

// So that AddressSanitizer judges a span that a parser handed out.
template <class Value>
void read_all(std::span<const Value> values) {
    const std::vector<Value> copy(values.begin(), values.end());
    asm volatile("" : : "r"(copy.data()) : "memory");
}

}  // namespace sepia::fuzz
