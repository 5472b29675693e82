// A function's source and assembly, with no weights and no format. find_places() ties a part's locations to
// its lines and instructions, so that each reader weighs the samples that it has selected. Strings are raw
// bytes, and ids index the listing's own tables, with kNone for none.
#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analyzer/query/profile.h"
#include "arch/instructions.h"

namespace sepia::analyzer {

// Tells a function from all others, in every part.
struct FunctionKey {
    std::string module;  // Its module_identity().
    std::string full_name;
    std::string file;

    auto operator<=>(const FunctionKey&) const = default;
};

FunctionKey function_key(const result::Part& part, result::FunctionId function);
FunctionKey function_key(const Profile& profile, uint32_t function);

struct ListedFile {
    std::string path;       // As it was built.
    std::string read_from;  // A path here, or "the result"; empty where there is no text.
    std::string problem;    // Why there is no text, or why it may be the wrong one, with the fix.
};

// A line of the function itself.
struct ListedLine {
    uint32_t file = 0;
    uint32_t number = 0;
    std::string text;  // Without its line ending; tabs are spaces.
};

// A line of the function, of one inlined in it, or of one that it is inlined in.
struct ListedFrame {
    std::string function;
    uint32_t file = kNone;
    uint32_t line = 0;
    std::string text;
    uint32_t inlined_at = kNone;  // A frame with a lower id.
};

using arch::Flow;

struct Instruction {
    uint64_t address = 0;  // In the module, as a location's.
    std::string bytes;     // Empty, like `text`, where the code is missing and only this address was sampled.
    std::string text;      // In Intel's syntax.
    Flow flow = Flow::next;
    uint32_t target = kNone;  // The instruction that it jumps to.
    std::string target_name;  // What it calls, or jumps to outside its piece, where that is known.
    bool is_target = false;   // Of a jump.
    uint32_t frame = kNone;   // The innermost.
    uint32_t line = kNone;    // The function's line that it comes from, perhaps through inlined calls.
    uint32_t loop = kNone;    // The innermost.
    bool in_function = true;  // False for the rest of the code that the function is inlined in.
};

// One symbol's code: the function, a clone or cold part of it, or a function that it is inlined in.
struct Piece {
    std::string name;  // "parse", "parse.cold"
    bool is_host = false;
    uint32_t first = 0;  // Its instructions, in order of address.
    uint32_t end = 0;
    std::string problem;  // Why its code is missing, with the fix.
};

// A cycle in the flow of control. Its instructions are those whose `loop` is it or lies within it.
struct Loop {
    uint32_t outer = kNone;  // A loop with a lower id.
    uint32_t depth = 1;
    uint32_t head = 0;   // The instruction at which it is entered.
    uint32_t first = 0;  // Other code may lie between these two.
    uint32_t last = 0;
    uint32_t frame = kNone;  // Where the source has it.
};

struct Listing {
    FunctionKey key;
    std::string name;  // Empty where no part has the function.
    std::string module;
    bool inlined = true;  // As in the options.
    bool is_script = false;

    std::vector<ListedFile> files;
    std::vector<ListedLine> lines;  // Its own file first, each in order. Empty without line information.
    std::vector<ListedFrame> frames;
    std::vector<Piece> pieces;
    std::vector<Instruction> instructions;
    std::vector<Loop> loops;

    std::vector<std::string> source_problems;  // For the reader of `lines`: none, not found, changed.
    std::vector<std::string> code_problems;    // The pieces' problems, each once.
};

struct ListingOptions {
    bool inlined = true;         // As Query::inlined: if not, inlined code is its host's own.
    bool reads_binaries = true;  // For code that the result does not hold. It may take seconds.
    std::vector<std::string> search_directories;
    std::vector<std::pair<std::string, std::string>> path_prefixes;  // As built, and as it is here.
};

// One for each of `functions`, from one pass over the parts. Missing code or source is a problem in the
// listing, never an Error.
std::vector<Listing> make_listings(const Parts& parts, std::span<const FunctionKey> functions,
                                   const ListingOptions& options);

// Where a location lies. As a sample's leaf it adds to the self weight of `instruction`, and if `is_own` to
// that of the first of `lines`. Anywhere on a stack it adds to their totals, once for each sample.
struct CodePlace {
    result::LocationId location = 0;
    uint32_t instruction = kNone;
    std::vector<uint32_t> lines;  // Several only where the function is inlined in itself; innermost first.
    bool in_function = false;
    bool is_own = false;                        // Not in a call that is inlined in the function,
    std::optional<result::FunctionId> inlinee;  // such as to this one.
};

// The part's locations that lie in the listing, in order of id.
std::vector<CodePlace> find_places(const Listing& listing, const result::Part& part);

// What to tell the reader of lines or instructions that are weighed by this event; empty if it is precise.
std::string skid_warning(const result::Event& event);

}  // namespace sepia::analyzer
