#include "common/finalize/script_names.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "common/os/files.h"

namespace sepia::finalize {
namespace {

// The same in every part, so that a reader can match places as it matches instructions.
uint64_t stand_in_address(const symbols::Function& function, uint32_t line, uint64_t inlined_at) {
    constexpr unsigned kBitsLeftOut = 22;
    const std::string all = fmt::format("{} {} {} {}", function.file, function.full_name, line, inlined_at);
    return std::hash<std::string>{}(all) >> kBitsLeftOut;
}

}  // namespace

result::ModuleId ScriptNames::module_of(const std::string& file) {
    const auto [known, is_new] = modules_.try_emplace(file);
    if (!is_new) return known->second;
    result::Module module{.kind = result::ModuleKind::script,
                          .name = file.empty() ? "[script]" : os::base_name(file),
                          .path = file,
                          .symbols = result::SymbolSource::full,
                          .has_lines = !file.empty()};
    // So that a report can tell when the file has been edited since.
    if (struct stat status{}; file.starts_with('/') && ::stat(file.c_str(), &status) == 0)
        module.modified = status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec;
    return known->second = add_module_(std::move(module));
}

result::Location ScriptNames::locate(const symbols::SharedScriptPlace& place) {
    if (const auto known = known_.find(place); known != known_.end()) return known->second;
    const auto& [name, full_name, file, first_line] = *place->function;
    const symbols::Function function{name, full_name.empty() ? name : full_name, file, first_line};
    const result::ModuleId module = module_of(file);
    const result::FunctionId id = table_.add_function(module, function);

    result::Location location =
        place->inlined_at ? locate(place->inlined_at) : result::Location{.module = module, .function = id};
    new_frames_.push_back({id, table_.add_file(file), place->line, location.source});
    location.source = next_frame_++;
    location.address = stand_in_address(function, place->line, location.address);
    return known_[place] = location;
}

}  // namespace sepia::finalize
