#include "common/symbols/demangle.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <optional>
#include <vector>

#include "common/symbols/language_names.h"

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

bool is_c_plus_plus_or_rust(std::string_view symbol) {
    return symbol.starts_with("_Z") || symbol.starts_with("_R");
}

bool is_d(std::string_view symbol) {
    return symbol.size() > 2 && symbol.starts_with("_D") && (is_digit(symbol[2]) || symbol == "_Dmain");
}

// GCC names a coroutine's body after a function that takes its frame, and the frame's type after the
// coroutine: "_Z1fPZ1fiE11_Z1fi.Frame.actor". This makes "_Z1fi.actor" of that.
std::string without_coroutine_frame(const std::string& symbol) {
    constexpr std::string_view kFrame = ".Frame";
    const size_t frame = symbol.find(kFrame);
    if (frame == std::string::npos) return symbol;
    const size_t end = frame + kFrame.size();
    if (symbol.compare(end, 1, ".") != 0) return symbol;
    for (size_t start = 0; (start = symbol.find("_Z", start + 1)) < frame;) {
        if (std::string_view(symbol).substr(0, start).ends_with(std::to_string(end - start)))
            return symbol.substr(start, frame - start) + symbol.substr(end);
    }
    return symbol;
}

std::optional<Function> c_plus_plus_or_rust_name(const std::string& symbol) {
    // Rust's legacy names are valid C++ names too, so Rust goes first.
    if (const auto rust = run(rust_demangle_callback, symbol, DMGL_NO_OPTS)) return Function{*rust, *rust};

    // What follows a dot, such as "._omp_fn.0", marks a function in its own right.
    const std::string whole = without_coroutine_frame(symbol);
    const std::string stem = whole.substr(0, whole.find('.'));
    const std::string suffix = whole.substr(stem.size());
    // libiberty's own limit refuses names of over 1,024 bytes, which templates often have.
    constexpr int kOptions = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
    const auto full = run(cplus_demangle_v3_callback, stem, kOptions | DMGL_PARAMS | DMGL_RET_DROP);
    if (!full) return std::nullopt;
    const std::string bare = run(cplus_demangle_v3_callback, stem, kOptions).value_or(*full);
    return Function{without_abi_tags(bare) + suffix, *full + suffix};
}

std::string take_text(char* allocated) {
    const std::unique_ptr<char, decltype(&std::free)> owner(allocated, std::free);
    return allocated != nullptr ? allocated : "";
}

// Nothing stops libiberty's demangler of D once it runs, so this bounds its work beforehand. A "Q" and a
// distance in base 26 repeat an earlier identifier, or a type that ends before the "Q".
bool d_name_stays_small(std::string_view symbol) {
    constexpr uint64_t kMostLettersRead = 4 << 20;
    std::vector<uint64_t> read_before{0};
    for (size_t at = 0; at < symbol.size() && read_before.back() <= kMostLettersRead; ++at) {
        size_t distance = 0;
        for (size_t next = at + 1; symbol[at] == 'Q' && next < symbol.size() && distance <= at; ++next) {
            const bool is_last = symbol[next] < 'A' || symbol[next] > 'Z';
            distance = distance * 26 + static_cast<uint8_t>(symbol[next] - (is_last ? 'a' : 'A'));
            if (is_last) break;
        }
        uint64_t repeated = 0;
        if (distance != 0 && distance <= at)
            repeated =
                is_digit(symbol[at - distance]) ? distance : read_before[at] - read_before[at - distance];
        read_before.push_back(read_before[at] + 1 + repeated);
    }
    return read_before.back() <= kMostLettersRead;
}

// "a.f!(int).f" for "a.f!(int).f(int) const".
std::string without_d_parameters(std::string_view full) {
    std::string bare;
    int depth = 0;
    bool is_kept = true;
    for (const char letter : full) {
        if (letter == '(' && depth++ == 0) is_kept = bare.ends_with('!');
        if (letter == '.' && depth == 0) is_kept = true;
        if (is_kept) bare += letter;
        if (letter == ')' && depth > 0) --depth;
    }
    return bare;
}

std::optional<Function> d_name(const std::string& symbol) {
    const std::string stem = symbol.substr(0, symbol.find('.'));
    if (!d_name_stays_small(stem)) return std::nullopt;
    const std::string full = take_text(dlang_demangle(stem.c_str(), DMGL_NO_OPTS));
    if (full.empty() || full.size() > kLongestDemangledName) return std::nullopt;
    const std::string suffix = symbol.substr(stem.size());
    return Function{without_d_parameters(full) + suffix, full + suffix};
}

Function ada_name(const std::string& symbol) {
    const std::string dotted = replace_all(symbol.substr(symbol.starts_with("_ada_") ? 5 : 0), "__", ".");
    // libiberty leaves room for only one attribute, such as 'Read, and so it must come last.
    const auto holds = [&](const char* code) { return symbol.find(code) != std::string::npos; };
    const bool is_safe = std::ranges::none_of(std::array{"SR_", "SW_", "SI_", "SO_"}, holds);
    std::string name = is_safe ? take_text(ada_demangle(symbol.c_str(), DMGL_NO_OPTS)) : "";
    if (name.empty() || name.starts_with('<')) name = dotted.empty() ? symbol : dotted;
    // Only their symbols tell overloads apart.
    return {name, name == dotted ? name : name + " [" + symbol + "]"};
}

std::optional<Function> readable_name(const std::string& symbol, Language language) {
    if (is_c_plus_plus_or_rust(symbol)) return c_plus_plus_or_rust_name(symbol);
    if (is_d(symbol)) return d_name(symbol);
    if (language == Language::ada) return ada_name(symbol);
    if (language == Language::haskell) {
        if (auto name = haskell_name(symbol)) return name;
    }
    if (language == Language::objective_c) return objective_c_name(symbol);
    if (auto name = fortran_name(symbol)) return name;
    if (auto name = ocaml_name(symbol)) return name;
    return pascal_name(symbol);
}

}  // namespace

bool is_mangled(std::string_view symbol) {
    return is_c_plus_plus_or_rust(symbol) || is_d(symbol) || fortran_name(symbol);
}

Function demangle(std::string_view symbol, Language language) {
    const std::string whole(symbol);
    auto name = symbol.size() <= kLongestMangledName ? readable_name(whole, language) : std::nullopt;
    return name && !name->name.empty() ? std::move(*name) : Function{whole, whole};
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
    if (!is_c_plus_plus_or_rust(symbol)) return true;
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
