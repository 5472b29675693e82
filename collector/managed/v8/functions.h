// The names, files and lines of JavaScript functions, and their bytecode.
#pragma once

#include "collector/managed/runtime/code_by_time.h"
#include "collector/managed/v8/heap.h"
#include "collector/managed/v8/layout.h"
#include "collector/managed/v8/positions.h"
#include "collector/stacks/script_places.h"

namespace sepia::collector::managed::v8 {

struct Script {
    std::string file;
    int64_t first_line = 1;
    std::optional<std::vector<uint32_t>> line_starts;  // Nothing where its source cannot be read.
};

struct Function {
    ScriptFunctionId id{};
    uint32_t first_line = 0;
    std::shared_ptr<const Script> script;

    // 0 where that is not known.
    uint32_t line_at(int32_t character) const;
};

struct Bytecode {
    RuntimeAddress start = 0;  // The pointer to its array.
    RuntimeAddress end = 0;
    ScriptFunctionId identity{};

    Function function;
    Tagged shared = 0;
    Tagged script_number = 0;
    uint32_t length = 0;
    std::string bytes;                     // Read only for baseline code.
    std::vector<PositionStart> positions;  // V8 makes them only once something needs them.
    Nanoseconds next_look_for_positions = 0;
};

class Functions {
public:
    Functions(Target& target, Heap& heap, const Layout& layout, ScriptPlaces& places);

    // Of a SharedFunctionInfo. Nothing for one of V8's own, which has no script.
    std::optional<Function> describe(Tagged shared);

    // Bytecode does not lead to its function, so that is found through a closure that runs it.
    CodeByTime<Bytecode>::Found find(Tagged array, Tagged closure, Nanoseconds time);

    // No `offset` stands for the function's entry.
    ScriptPlaceId place_in(Bytecode& bytecode, std::optional<uint32_t> offset, Nanoseconds time);

    // Of a SharedFunctionInfo's bytecode. None where V8 has not made them.
    std::vector<PositionStart> positions_of(Tagged shared);

    // Through the wrappers that baseline code and profilers put around it; else 0.
    Tagged bytecode_in(Tagged data);

private:
    std::optional<Bytecode> read_bytecode(Tagged array, Tagged shared);
    Tagged script_number_of(Tagged shared);
    std::vector<PositionStart> positions_in(Tagged array);
    std::shared_ptr<const Script> script_of(Tagged shared);
    std::pair<std::string, int32_t> name_and_start_of(Tagged shared);

    Target& target_;
    Heap& heap_;
    const Layout& layout_;
    ScriptPlaces& places_;
    CodeByTime<Bytecode> bytecodes_;
    std::unordered_map<Tagged, Tagged> last_owners_;  // Of bytecode.
    std::map<std::tuple<Tagged, Tagged, uint64_t, std::string>, std::shared_ptr<const Script>> scripts_;
    size_t lines_kept_ = 0;
};

}  // namespace sepia::collector::managed::v8
