// The functions and lines of scripts that a collection has met. Their ids are alike for all processes, and
// outlast a part.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "common/containers/flat_map.h"
#include "common/symbols/script_place.h"

namespace sepia::collector {

enum class ScriptFunctionId : uint32_t {};
enum class ScriptPlaceId : uint32_t { none };

// Belongs to the resolving thread. A target may make up functions without end, so beyond a limit all further
// ones are "[too many functions]".
class ScriptPlaces {
public:
    ScriptPlaces();

    // Equal functions get one id. It hashes the text, so keep the id. Overlong names are cut.
    ScriptFunctionId function(symbols::ScriptFunction function);

    // Quick enough for every frame of every sample. `inlined_at` is the place of the call, where a JIT
    // compiler has inlined the function.
    ScriptPlaceId place(ScriptFunctionId function, uint32_t line,
                        ScriptPlaceId inlined_at = ScriptPlaceId::none);

    const symbols::SharedScriptPlace& operator[](ScriptPlaceId id) const {
        return places_[static_cast<size_t>(id)];
    }

    // By id.
    const auto& functions() const { return functions_; }

private:
    ScriptPlaceId add_place(symbols::ScriptPlace place);

    std::vector<std::shared_ptr<const symbols::ScriptFunction>> functions_;
    std::vector<symbols::SharedScriptPlace> places_;
    std::unordered_map<std::string, ScriptFunctionId> function_ids_;
    FlatMap<ScriptPlaceId> by_line_;  // By function and line.
    FlatMap<ScriptPlaceId> inlined_;  // By that place, and that of the call.
};

}  // namespace sepia::collector
