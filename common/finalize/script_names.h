// Gives the places of scripts their rows. Their runtime has said all that there is to know, so they have
// their lines at once, and finalizing keeps them as they are.
#pragma once

#include <functional>
#include <unordered_map>
#include <utility>

#include "common/finalize/function_table.h"
#include "common/symbols/script_place.h"

namespace sepia::finalize {

class ScriptNames {
public:
    using AddModule = std::function<result::ModuleId(result::Module)>;

    ScriptNames(FunctionTable& table, AddModule add_module)
        : table_(table), add_module_(std::move(add_module)) {}

    result::Location locate(const symbols::SharedScriptPlace& place);

    // Those that are new since the last call. Their ids follow their order.
    std::vector<result::SourceFrame> take_source_frames() { return std::exchange(new_frames_, {}); }

private:
    result::ModuleId module_of(const std::string& file);

    FunctionTable& table_;
    AddModule add_module_;
    std::unordered_map<std::string, result::ModuleId> modules_;
    std::unordered_map<symbols::SharedScriptPlace, result::Location> known_;
    std::vector<result::SourceFrame> new_frames_;
    result::SourceFrameId next_frame_ = 1;
};

}  // namespace sepia::finalize
