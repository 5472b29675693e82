// The machine code that V8 has made of JavaScript functions.
#pragma once

#include "collector/managed/v8/functions.h"
#include "collector/managed/v8/maglev.h"

namespace sepia::collector::managed::v8 {

// What stands in for the positions of Maglev's code. It is copied at once, as V8 may move it.
struct MaglevTables {
    std::string translations;
    std::vector<uint32_t> translation_starts;  // By point.
    Points exits;
    Points calls;
    std::string instructions;  // Until `runs` is made of them.
    Points runs;
    std::vector<std::vector<PositionStart>> positions;  // Of each inlined function, and then the code's own.
};

struct Code {
    enum class Kind : uint8_t { other, baseline, optimized };

    struct Inlining {
        Position call;
        int32_t function = -1;  // An index into `inlined`; -1 for the code's own.
    };

    RuntimeAddress start = 0;  // Of its instructions.
    RuntimeAddress end = 0;
    std::tuple<Kind, uint64_t, uint64_t> identity;  // With its length, and what tells it from others.
    Tagged object = 0;
    Tagged data = 0;  // Baseline code's bytecode, or optimized code's deoptimization data.
    bool is_maglevs = false;

    // The rest is read when it is first needed.
    bool is_described = false;
    std::string table;  // Of baseline code.
    FlatMap<std::optional<uint32_t>> bytecode_offsets;
    std::optional<Function> function;  // Of optimized code, like all that follows.
    std::vector<std::optional<Function>> inlined;
    std::vector<Inlining> inlinings;
    std::vector<PositionStart> positions;
    std::unique_ptr<MaglevTables> maglev;
    FlatMap<ScriptPlaceId> places;  // By offset.

    Kind kind() const { return std::get<Kind>(identity); }
};

class CodeSpace {
public:
    CodeSpace(Target& target, Heap& heap, const Layout& layout, Functions& functions, ScriptPlaces& places);

    // None for WebAssembly and for V8's builtins, which are not on the heap.
    CodeByTime<Code>::Found find(RuntimeAddress address, Nanoseconds time);

    // None where the function cannot be told.
    ScriptPlaceId place_in_optimized(Code& code, RuntimeAddress address);
    ScriptPlaceId place_in_baseline(Code& code, RuntimeAddress address, Bytecode& bytecode, Nanoseconds time);

private:
    std::optional<Code> search_back(RuntimeAddress address);
    std::optional<Code> read_code(Tagged holder);
    void describe_optimized(Code& code);
    void read_maglev_tables(Code& code, std::span<const Tagged> functions);
    ScriptPlaceId place_in_maglev(Code& code, uint64_t offset);
    ScriptPlaceId place_of(const Code& code, Position position, int depth);

    Target& target_;
    Heap& heap_;
    const Layout& layout_;
    Functions& functions_;
    ScriptPlaces& places_;
    CodeByTime<Code> known_;
    Tagged holders_map_ = 0;           // That of the objects that hold instructions, once one has been met.
    FlatMap<Nanoseconds> vain_until_;  // By page.
};

}  // namespace sepia::collector::managed::v8
