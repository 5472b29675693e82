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
    const auto add_row = [&] {
        functions_.push_back({.module = module,
                              .name = function.name,
                              .full_name = function.full_name,
                              .file = file,
                              .named = function.named});
        return functions_.size() - 1;
    };
    const auto is_same = [&](const result::Function& row) {
        return row.module == module && row.file == file && row.full_name == function.full_name;
    };
    uint64_t key = std::hash<std::string>{}(function.full_name) + pair_key(file, module);
    result::FunctionId id = 0;
    while (!is_same(functions_[id = function_ids_.find_or_make(key, add_row)])) ++key;
    result::Function& row = functions_[id];
    if (row.line == 0) row.line = function.line;
    if (row.size == 0) {
        row.start = function.start;
        row.size = function.size;
    }
    return id;
}

}  // namespace sepia::finalize
