#include "analyzer/query/system_code.h"

#include <algorithm>
#include <initializer_list>

namespace sepia::analyzer {
namespace {

using Pieces = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Pieces starts) {
    return std::ranges::any_of(starts, [text](std::string_view start) { return text.starts_with(start); });
}

bool holds_any(std::string_view text, Pieces pieces) {
    return std::ranges::any_of(pieces,
                               [text](std::string_view piece) { return text.find(piece) != text.npos; });
}

bool is_shared_library(std::string_view name) {
    return name.ends_with(".so") || holds_any(name, {".so."});
}

// These are system code in any folder, as under conda, Nix or a compiler that was built at home.
bool is_runtime_library(std::string_view name) {
    const std::string_view stem = name.substr(0, name.find_first_of(".-"));
    const Pieces stems = {"ld",        "libc",     "libm",      "libmvec",   "libdl",       "libpthread",
                          "librt",     "libgcc_s", "libatomic", "libstdc++", "libc++",      "libc++abi",
                          "libunwind", "libgomp",  "libomp",    "libiomp5",  "libgfortran", "libquadmath",
                          "libstd",    "libasan",  "libtsan",   "libubsan",  "libsepia",    "libOpenCL"};
    return std::ranges::find(stems, stem) != stems.end();
}

// With what the system installs beside it, but without the packages of a virtual environment.
bool is_python_library(std::string_view path) {
    if (starts_with_any(path, {"<frozen ", "/usr/lib/python", "/usr/lib64/python"})) return true;
    return holds_any(path, {"/lib/python3.", "/lib64/python3."}) &&
           !holds_any(path, {"/site-packages/", "/dist-packages/"});
}

bool is_library_source(std::string_view path) {
    return starts_with_any(path, {"/usr/include/", "/usr/local/include/", "/rustc/", "/rust/deps/",
                                  "/usr/src/rustc-", "library/std/", "library/core/", "library/alloc/",
                                  "/usr/lib/go", "/usr/share/go-", "/usr/local/go/src/"}) ||
           holds_any(path, {"/include/c++/", "/lib/gcc/", "/lib/clang/", "/sysroot/usr/include/",
                            "/libstdc++-v3/", "/sysdeps/", "/rustlib/src/", "/go/src/runtime/"});
}

// Also "<alloc::vec::Vec<T> as Trait>::f" and "<&T as core::fmt::Debug>::fmt", but not a user's type.
bool is_rust_library_name(std::string_view name) {
    const size_t trait = name.starts_with('<') ? name.find(" as ") : name.npos;
    if (trait != name.npos && name.find("::") > trait) name.remove_prefix(trait + 4);
    name.remove_prefix(std::min(name.find_first_not_of("<&"), name.size()));
    if (name.starts_with("mut ")) name.remove_prefix(4);
    return starts_with_any(name, {"std::", "core::", "alloc::", "hashbrown::", "__rust", "__rdl_"});
}

// For code without debug information.
bool is_library_name(const result::Function& function) {
    const std::string& name = function.name;
    // The user's own function is inlined in these, and has no other name.
    if (starts_with_any(name, {"std::thread::_State_impl", "std::_Function_handler"})) return false;
    // A namespace of C++ may be called "core" too, but its functions have parameters.
    if (function.full_name.size() <= name.size() && is_rust_library_name(name)) return true;
    return starts_with_any(
        name, {"std::", "__gnu_cxx::", "__cxxabiv1::", "__cxa_", "__gthread", "_Unwind_", "__libc_",
               "__pthread_", "__mem", "__str", "_int_", "_IO_", "_dl_", "operator new", "operator delete"});
}

}  // namespace

bool is_system_module(const result::Module& module) {
    if (module.kind == result::ModuleKind::script) {
        return is_python_library(module.path) ||
               starts_with_any(module.path, {"node:", "/usr/share/nodejs/", "java/", "javax/", "jdk/", "sun/",
                                             "com/sun/"});
    }
    if (module.kind != result::ModuleKind::file)
        return module.kind == result::ModuleKind::kernel || module.kind == result::ModuleKind::vdso;
    return is_shared_library(module.name) &&
           (starts_with_any(module.path, {"/lib/", "/lib32/", "/lib64/", "/usr/lib/", "/usr/lib32/",
                                          "/usr/lib64/", "/usr/libexec/"}) ||
            is_runtime_library(module.name) || is_python_library(module.path));
}

bool runs_scripts(const result::Module& module) {
    if (module.kind != result::ModuleKind::file) return module.kind == result::ModuleKind::jit;
    const std::string_view stem = std::string_view(module.name).substr(0, module.name.find('.'));
    const Pieces stems = {"python", "python3", "libpython3", "node",    "nodejs",    "libnode",
                          "java",   "libjvm",  "libjli",     "libjava", "libjimage", "libnio"};
    return std::ranges::find(stems, stem) != stems.end();
}

bool is_library_function(const result::Module& module, const result::Function& function,
                         std::string_view file) {
    if (module.kind != result::ModuleKind::file) return false;
    if (function.name.ends_with("@plt") || function.name == "_start" || function.name.starts_with("runtime."))
        return true;
    // The source decides, since std::hash<Mine> is the user's.
    return file.empty() ? is_library_name(function) : is_library_source(file);
}

}  // namespace sepia::analyzer
