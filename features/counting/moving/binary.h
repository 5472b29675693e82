// A module's file, as the search for what can be moved needs it: its bytes, where its functions begin and
// end, and what in it leads to an address of its code.
#pragma once

#include <optional>
#include <unordered_map>

#include "arch/moving.h"
#include "common/symbols/module_symbols.h"

namespace sepia::counting {

inline constexpr uint32_t kNone = UINT32_MAX;

// The code of one symbol, or of one unwind entry.
struct Piece {
    uint64_t start = 0;
    uint64_t end = 0;
    bool is_part = false;  // Of a function that starts elsewhere, as a cold part is.

    bool holds(uint64_t address) const { return address >= start && address < end; }
};

// An exception in the calls from `start` to `end` goes on at `landing`.
struct Handler {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t landing = 0;
};

class Binary {
public:
    // Throws Error where it cannot be read.
    Binary(const result::Module& module, const elf::SharedImage& image,
           const std::vector<std::string>& search_directories);

    const elf::ElfFile& file() const { return file_; }
    bool has_fixed_addresses() const { return has_fixed_addresses_; }

    // From there to the end of its segment; empty outside any.
    std::string_view bytes_at(uint64_t address) const;
    bool is_code(uint64_t address) const;

    const symbols::Function& function_at(uint64_t address) {
        return symbols_.function_at(ElfAddress{address});
    }
    symbols::SymbolCode code_at(uint64_t address) { return symbols_.code_at(ElfAddress{address}); }
    std::optional<Piece> piece_at(uint64_t address);

    // All that may lead into the piece from outside it, and some that only seem to.
    std::vector<arch::Mention> mentions_of(const Piece& piece) const;
    bool is_exported_from(uint64_t source) const;  // Whether a pointer there is a symbol's value.

    // Nothing where their table cannot be read.
    std::optional<std::vector<Handler>> handlers_of(const Piece& piece) const;

    // The flags that the code there reads before it sets them or first jumps.
    arch::FlagSet flags_needed_at(uint64_t address);

private:
    struct Segment {
        uint64_t address = 0;
        std::string bytes;
        bool is_code = false;
    };

    struct Frame {
        symbols::AddressRange code;
        uint64_t handlers = 0;
        bool starts_with_a_frame = false;
    };

    void read_frames();
    void find_mentions();
    const Frame* frame_at(uint64_t address) const;

    elf::ElfFile file_;
    symbols::ModuleSymbols symbols_;
    bool has_fixed_addresses_;
    std::vector<Segment> segments_;
    std::vector<Frame> frames_;  // In order of address.
    symbols::AddressRange code_{UINT64_MAX, 0};
    std::vector<std::vector<arch::Mention>> mentions_;  // By the page of `code_` that they lead to.
    std::unordered_map<uint64_t, arch::FlagSet> flags_needed_;
};

}  // namespace sepia::counting
