#include "common/symbols/demangle.h"

#include <algorithm>
#include <optional>

#define HAVE_DECL_BASENAME 1  // Else libiberty.h declares it anew, unlike glibc.
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

namespace sepia::symbols {
namespace {

using Demangler = int (*)(const char*, int, demangle_callbackref, void*);

// A short name can refer back to itself until it fills memory, and only unwinding stops libiberty.
struct TooLong {};

std::optional<std::string> run(Demangler demangler, const std::string& symbol, int options) {
    const auto append = [](const char* piece, size_t size, void* opaque) {
        std::string& text = *static_cast<std::string*>(opaque);
        if (text.size() + size > kLongestDemangledName) throw TooLong{};
        text.append(piece, size);
    };
    std::string text;
    try {
        if (demangler(symbol.c_str(), options, append, &text) == 0 || text.empty()) return std::nullopt;
    } catch (const TooLong&) {
        return std::nullopt;
    }
    return text;
}

std::string without_abi_tags(std::string name) {
    for (size_t tag = 0; (tag = name.find("[abi:", tag)) != std::string::npos;) {
        const size_t end = name.find(']', tag);
        if (end == std::string::npos) break;
        name.erase(tag, end + 1 - tag);
    }
    return name;
}

bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

// Removes ".WORD" from the end.
bool drop_suffix(std::string_view& symbol, std::initializer_list<std::string_view> words) {
    const size_t dot = symbol.rfind('.');
    if (dot == 0 || dot == std::string_view::npos) return false;
    if (std::ranges::find(words, symbol.substr(dot + 1)) == words.end()) return false;
    symbol = symbol.substr(0, dot);
    return true;
}

}  // namespace

bool is_mangled(std::string_view symbol) {
    return symbol.starts_with("_Z") || symbol.starts_with("_R");
}

Function demangle(std::string_view symbol) {
    const std::string whole(symbol);
    if (!is_mangled(symbol) || symbol.size() > kLongestMangledName) return {whole, whole};

    // Rust's legacy names are valid C++ names too, so Rust goes first.
    if (const auto rust = run(rust_demangle_callback, whole, DMGL_NO_OPTS)) return {*rust, *rust};

    // What follows a dot, such as "._omp_fn.0", marks a function in its own right.
    const std::string stem = whole.substr(0, whole.find('.'));
    const std::string suffix = whole.substr(stem.size());
    // libiberty's own limit refuses names of over 1,024 bytes, which templates often have.
    constexpr int kOptions = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
    const auto full = run(cplus_demangle_v3_callback, stem, kOptions | DMGL_PARAMS | DMGL_RET_DROP);
    if (!full) return {whole, whole};
    const std::string bare = run(cplus_demangle_v3_callback, stem, kOptions).value_or(*full);
    return {without_abi_tags(bare) + suffix, *full + suffix};
}

std::string_view origin_name(std::string_view symbol) {
    if (symbol.find('.') == std::string_view::npos) return symbol;
    while (true) {
        if (drop_suffix(symbol, {"cold", "localalias"})) continue;
        const size_t dot = symbol.find_last_not_of("0123456789");
        if (dot == std::string_view::npos || dot + 1 == symbol.size() || symbol[dot] != '.') return symbol;
        std::string_view stem = symbol.substr(0, dot);
        if (!drop_suffix(stem, {"cold", "part", "isra", "constprop", "lto_priv", "llvm", "localalias",
                                "specialized", "__uniq", "__part"})) {
            return symbol;
        }
        symbol = stem;
    }
}

bool may_be_static(std::string_view symbol) {
    if (!is_mangled(symbol)) return true;
    constexpr size_t kRustHash = sizeof "17h0123456789abcdefE" - 1;
    if (symbol.starts_with("_R") ||
        (symbol.size() > kRustHash && symbol.substr(symbol.size() - kRustHash).starts_with("17h"))) {
        return false;
    }
    // The Itanium ABI puts an L before the length of a name with internal linkage.
    const auto marks_internal = [](char first, char second) { return first == 'L' && is_digit(second); };
    return std::ranges::adjacent_find(symbol, marks_internal) != symbol.end() ||
           symbol.find("_GLOBAL__N") != std::string_view::npos;
}

}  // namespace sepia::symbols
