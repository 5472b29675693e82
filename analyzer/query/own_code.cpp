#include "analyzer/query/own_code.h"

#include <fnmatch.h>

#include <algorithm>

#include "analyzer/query/system_code.h"

namespace sepia::analyzer {
namespace {

bool fits_glob(const std::string& glob, const char* name) {
    if (*name == '\0') return false;
    return glob == name || ::fnmatch((glob.ends_with('/') ? glob + '*' : glob).c_str(), name, 0) == 0;
}

bool names_module(const std::string& glob, const result::Module& module) {
    return fits_glob(glob, module.name.c_str()) || fits_glob(glob, module.path.c_str());
}

// The whole path or the bare name; with `any_ending`, the path from any slash on.
bool names_file(const std::string& glob, const std::string& path, bool any_ending) {
    const size_t last = path.rfind('/');
    for (size_t slash = any_ending ? path.find('/') : last; slash != std::string::npos;
         slash = path.find('/', slash + 1)) {
        if (fits_glob(glob, path.c_str() + slash + 1)) return true;
    }
    return fits_glob(glob, path.c_str());
}

}  // namespace

OwnCode::OwnCode(std::vector<std::string> globs, bool shows_scripts)
    : globs_(std::move(globs)), shows_scripts_(shows_scripts) {}

bool OwnCode::is_system(const result::Module& module, const result::Function* function,
                        const std::string& file) const {
    if (function != nullptr && is_stand_in(module, *function)) return false;
    const bool by_module = is_system_module(module) || (shows_scripts_ && runs_scripts(module));
    const bool by_default =
        by_module || (function != nullptr && is_library_function(module, *function, file));
    if (globs_.empty()) return by_default;
    // To name a program claims none of the STL in it, and 'src/*' claims no folder of Rust's library.
    return std::ranges::none_of(globs_, [&](const std::string& glob) {
        return (by_module == by_default && names_module(glob, module)) || names_file(glob, file, !by_default);
    });
}

std::vector<bool> system_frames(const Parts& parts, const Profile& profile) {
    const bool shows_scripts = std::ranges::any_of(profile.modules, [](const ProfileModule& module) {
        return module.row.kind == result::ModuleKind::script;
    });
    const OwnCode own(parts.charging().own, shows_scripts);
    const std::string no_file;
    std::vector<bool> is_system(profile.frames.size());
    for (FrameId id = 0; id < is_system.size(); ++id) {
        const Frame& frame = profile.frames[id];
        if (frame.module == kNone) continue;
        const result::Function* function =
            frame.function == kNone ? nullptr : &profile.functions[frame.function].row;
        const uint32_t file = function != nullptr && function->file != kNone ? function->file : frame.file;
        is_system[id] = own.is_system(profile.modules[frame.module].row, function,
                                      file == kNone ? no_file : profile.files[file]);
    }
    return is_system;
}

bool matches_any_code(const std::string& glob, const result::Part& part) {
    return std::ranges::any_of(part.modules,
                               [&](const result::Module& module) { return names_module(glob, module); }) ||
           std::ranges::any_of(part.files,
                               [&](const result::File& file) { return names_file(glob, file.path, true); });
}

bool is_stand_in(const result::Module& module, const result::Function& function) {
    return module.kind == result::ModuleKind::unknown && function.named;
}

}  // namespace sepia::analyzer
