// The code objects that walks have described, by their ids. Those are alike for a process and its forks.
#pragma once

#include <optional>
#include <unordered_map>

#include "collector/python/items.h"
#include "collector/python/line_table.h"
#include "collector/stacks/script_places.h"
#include "common/os/clock.h"

namespace sepia::collector::python {

struct Code {
    std::optional<ScriptFunctionId> function;  // Nothing for the interpreter's own stubs, which it hides too.
    LineTable lines;
    Nanoseconds last_used = 0;
};

class CodeTable {
public:
    explicit CodeTable(ScriptPlaces& places) : places_(places) {}

    // Takes in the whole descriptions among the items.
    void learn(Items items);

    // Null for one that was never described.
    const Code* find(uint64_t id);

    // Forgets the code that no frame has run for a while. A walk would describe that again.
    void advance_to(Nanoseconds now);

private:
    ScriptPlaces& places_;
    std::unordered_map<uint64_t, Code> by_id_;
    Nanoseconds now_ = 0;
    Nanoseconds swept_at_ = 0;
    size_t bytes_since_sweep_ = 0;
};

}  // namespace sepia::collector::python
