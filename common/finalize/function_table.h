// Gives each distinct file and function of a result its row.
#pragma once

#include <unordered_map>
#include <vector>

#include "common/containers/flat_map.h"
#include "common/result/rows.h"
#include "common/symbols/function.h"

namespace sepia::finalize {

class FunctionTable {
public:
    result::FileId add_file(const std::string& path);

    // A function that is known already gains the line and extent that its row lacks.
    result::FunctionId add_function(result::ModuleId module, const symbols::Function& function);

    const std::vector<result::File>& files() const { return files_; }
    const std::vector<result::Function>& functions() const { return functions_; }
    std::vector<result::Function> take_functions() && { return std::move(functions_); }

private:
    std::vector<result::File> files_ = std::vector<result::File>(1);
    std::vector<result::Function> functions_;
    std::unordered_map<std::string, result::FileId> file_ids_;
    FlatMap<result::FunctionId> function_ids_;  // By hash. Of two that collide, the second has the next key.
};

}  // namespace sepia::finalize
