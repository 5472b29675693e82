// Puts an input in a zstd frame, so that mutations reach what is inside one.
#pragma once

#include <zstd.h>

#include <string>
#include <string_view>

namespace sepia::fuzz {

inline std::string compressed(std::string_view plain) {
    static ZSTD_CCtx* const kContext = ZSTD_createCCtx();
    std::string frame(ZSTD_compressBound(plain.size()), '\0');
    frame.resize(ZSTD_compressCCtx(kContext, frame.data(), frame.size(), plain.data(), plain.size(), -5));
    return frame;
}

}  // namespace sepia::fuzz
