#include "common/symbols/symbol_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "common/symbols/demangle.h"

namespace sepia::symbols {
namespace {

constexpr std::string_view kAddressMark = " [at 0x";

bool is_clone(const Symbol& symbol) {
    return origin_name(symbol.name).size() != symbol.name.size();
}

bool is_cold(const Symbol& symbol) {
    return symbol.name.find(".cold", origin_name(symbol.name).size()) != std::string_view::npos;
}

// The lowest is shown. Libraries put underscores before the names that are not their interface.
auto rank(const Symbol& symbol) {
    const size_t underscores =
        symbol.name.starts_with("__vdso_") ? 0 : symbol.name.find_first_not_of('_') + 1;
    // In glibc, pthread_spin_init is pthread_spin_unlock, and it is the second that gets sampled.
    const bool runs_rarely = symbol.name.ends_with("_init");
    return std::tuple(symbol.size == 0, is_clone(symbol), underscores, symbol.outdated, runs_rarely,
                      symbol.binding, symbol.kind, symbol.name.size(), symbol.name);
}

template <class Predicate>
const Symbol* best_of(std::span<const Symbol> aliases, Predicate suits) {
    const Symbol* best = nullptr;
    for (const Symbol& alias : aliases) {
        if (suits(alias) && (best == nullptr || rank(alias) < rank(*best))) best = &alias;
    }
    return best;
}

}  // namespace

SymbolTable::SymbolTable(SymbolList list)
    : symbols_(std::move(list.symbols)), units_(std::move(list.units)), owners_(std::move(list.owners)) {
    const auto by_start = [](const Symbol& a, const Symbol& b) { return a.start < b.start; };
    if (!std::is_sorted(symbols_.begin(), symbols_.end(), by_start)) {
        std::sort(symbols_.begin(), symbols_.end(), by_start);
    }
    reach_.reserve(symbols_.size());
    uint64_t reach = 0;
    for (const Symbol& symbol : symbols_)
        reach_.push_back(reach = std::max(reach, symbol.start + symbol.size));
}

size_t SymbolTable::count_up_to(uint64_t address) const {
    return std::ranges::upper_bound(symbols_, address, {}, &Symbol::start) - symbols_.begin();
}

std::span<const Symbol> SymbolTable::aliases(uint64_t start) const {
    const size_t end = count_up_to(start);
    size_t first = end;
    while (first > 0 && symbols_[first - 1].start == start) --first;
    return {symbols_.data() + first, end - first};
}

const Symbol* SymbolTable::covering(uint64_t address) const {
    const auto covers = [&](const Symbol& symbol) { return address - symbol.start < symbol.size; };
    for (size_t count = count_up_to(address); count > 0 && reach_[count - 1] > address; --count) {
        if (covers(symbols_[count - 1])) return best_of(aliases(symbols_[count - 1].start), covers);
    }
    return nullptr;
}

const Symbol* SymbolTable::preceding(uint64_t address) const {
    const size_t count = count_up_to(address);
    return count == 0 ? nullptr
                      : best_of(aliases(symbols_[count - 1].start), [](const Symbol&) { return true; });
}

const Symbol* SymbolTable::at(uint64_t address, SymbolKind preferred) const {
    const std::span<const Symbol> all = aliases(address);
    if (all.empty()) return nullptr;
    const Symbol* best = best_of(all, [&](const Symbol& alias) { return alias.kind == preferred; });
    return best != nullptr ? best : preceding(address);
}

uint64_t SymbolTable::last_end(uint64_t address) const {
    const size_t count = count_up_to(address);
    return count == 0 ? 0 : reach_[count - 1];
}

uint64_t SymbolTable::next_start(uint64_t address) const {
    const size_t count = count_up_to(address);
    return count == symbols_.size() ? UINT64_MAX : symbols_[count].start;
}

std::vector<const Symbol*> SymbolTable::namesakes(std::string_view origin) {
    const auto chain = [&](std::string_view name) -> uint32_t& {
        return first_namesake_[std::hash<std::string_view>{}(name) % symbols_.size()];
    };
    if (first_namesake_.empty()) {
        first_namesake_.resize(symbols_.size());
        next_namesake_.resize(symbols_.size());
        for (size_t count = symbols_.size(); count > 0; --count) {
            uint32_t& first = chain(origin_name(symbols_[count - 1].name));
            next_namesake_[count - 1] = first;
            first = count;
        }
    }
    std::vector<const Symbol*> found;
    for (uint32_t link = chain(origin); link != 0; link = next_namesake_[link - 1]) {
        if (origin_name(symbols_[link - 1].name) == origin) found.push_back(&symbols_[link - 1]);
    }
    return found;
}

// A clone is private to its object file even where its origin is global. The origin itself may be gone.
const Symbol* SymbolTable::origin_of(const Symbol& clone) {
    const auto remoteness = [&](const Symbol* other) {
        const uint64_t distance = std::max(other->start, clone.start) - std::min(other->start, clone.start);
        return std::tuple(is_clone(*other), other->unit != clone.unit, is_clone(*other) ? 0 : distance);
    };
    const Symbol* origin = nullptr;
    for (const Symbol* other : namesakes(origin_name(clone.name))) {
        if (is_cold(*other) || (other->unit != clone.unit && !file_of(*other).empty())) continue;
        if (origin == nullptr || remoteness(other) < remoteness(origin)) origin = other;
    }
    return origin == nullptr || is_clone(*origin) ? origin : preceding(origin->start);
}

std::string_view SymbolTable::file_of(const Symbol& symbol) const {
    return symbol.unit != 0 && may_be_static(origin_name(symbol.name)) ? units_[symbol.unit] : "";
}

Language SymbolTable::language_of(const Symbol& symbol) {
    if (!Languages::could_matter(origin_name(symbol.name))) return Language::unknown;
    if (!languages_) languages_.emplace(symbols_, units_);
    return languages_->of(origin_name(symbol.name), units_[symbol.unit]);
}

Function SymbolTable::function_of(const Symbol& symbol) {
    const Symbol* found = is_clone(symbol) ? origin_of(symbol) : &symbol;
    // A cold part always has a hot one. Without, ".cold" is part of the name, as it may be in Go.
    const Symbol& origin = found != nullptr ? *found : symbol;
    Function function =
        demangle(found != nullptr ? origin_name(origin.name) : origin.name, language_of(origin));
    function.file = file_of(origin);
    function.start = origin.start;
    function.size = origin.size;

    const auto is_twin = [&](const Symbol* other) {
        return other->start != origin.start && !is_clone(*other) && file_of(*other) == function.file;
    };
    if (origin.binding == Binding::local && may_be_static(origin.name) &&
        std::ranges::any_of(namesakes(origin.name), is_twin)) {
        function.full_name = with_address(function.full_name, origin.start);
    }
    return function;
}

std::string with_address(std::string_view full_name, uint64_t address) {
    return fmt::format("{}{}{:x}]", full_name, kAddressMark, address);
}

std::string_view without_address(std::string_view full_name) {
    return full_name.ends_with(']') ? full_name.substr(0, full_name.rfind(kAddressMark)) : full_name;
}

}  // namespace sepia::symbols
