// Something to tell the user beside the figures, with its fix.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace sepia {

// Stored by value.
enum class Severity : uint8_t {
    note,
    warning,  // It bears on whether the figures can be believed.
    failure,  // The command fails because of it, though its result is kept.
};

struct Note {
    Note() = default;
    Note(std::string words, Severity how_grave = Severity::note)
        : text(std::move(words)), severity(how_grave) {}
    Note(const char* words) : text(words) {}

    bool is_warning() const { return severity != Severity::note; }

    std::string text;
    Severity severity = Severity::note;
};

using Notes = std::vector<Note>;

inline Note warning(std::string text) {
    return {std::move(text), Severity::warning};
}

constexpr Severity warning_if(bool matters) {
    return matters ? Severity::warning : Severity::note;
}

inline void append(Notes& notes, const Notes& more) {
    notes.insert(notes.end(), more.begin(), more.end());
}

}  // namespace sepia
