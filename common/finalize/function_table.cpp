#include "common/finalize/function_table.h"

namespace sepia::finalize {

result::FileId FunctionTable::add_file(const std::string& path) {
    if (path.empty()) return result::kNoFile;
    const auto [known, is_new] = file_ids_.try_emplace(path, files_.size());
    if (is_new) files_.push_back({path});
    return known->second;
}

result::FunctionId FunctionTable::add_function(result::ModuleId module, const symbols::Function& function) {
    const result::FileId file = add_file(function.file);
    const std::string key = std::to_string(module) + ' ' + std::to_string(file) + ' ' + function.full_name;
    const auto [known, is_new] = function_ids_.try_emplace(key, functions_.size());
    if (is_new) {
        functions_.push_back({.module = module,
                              .name = function.name,
                              .full_name = function.full_name,
                              .file = file,
                              .named = function.named});
    }
    result::Function& row = functions_[known->second];
    if (row.line == 0) row.line = function.line;
    if (row.size == 0) {
        row.start = function.start;
        row.size = function.size;
    }
    return known->second;
}

}  // namespace sepia::finalize
