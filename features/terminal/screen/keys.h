// The keys that a user presses, apart from any library.
#pragma once

namespace sepia::terminal {

// A byte as it was typed, or one of the keys below.
using Press = int;

namespace key {

constexpr Press control(char letter) {
    return letter & 0x1F;
}

inline constexpr Press kTab = '\t';
inline constexpr Press kEnter = '\n';
inline constexpr Press kEscape = 0x1B;
inline constexpr Press kBackspace = 0x7F;
inline constexpr Press kUp = 0x100;
inline constexpr Press kDown = 0x101;
inline constexpr Press kLeft = 0x102;
inline constexpr Press kRight = 0x103;
inline constexpr Press kPageUp = 0x104;
inline constexpr Press kPageDown = 0x105;
inline constexpr Press kHome = 0x106;
inline constexpr Press kEnd = 0x107;
inline constexpr Press kBackTab = 0x108;

}  // namespace key
}  // namespace sepia::terminal
