#include "common/finalize/match_functions.h"

#include <map>

#include "common/symbols/symbol_table.h"

namespace sepia::finalize {
namespace {

using symbols::Function;
using symbols::SourceMap;

constexpr uint32_t kNone = UINT32_MAX;
constexpr uint32_t kSeveral = UINT32_MAX - 1;

// The symbol gives the names, as it did while collecting; DWARF gives the file and line.
Function join(const Function& symbol, const Function& declared) {
    if (!symbol.named) return declared;
    Function joined = symbol;
    if (declared.file.empty()) return joined;
    joined.full_name = symbols::without_address(symbol.full_name);
    joined.file = declared.file;
    joined.line = declared.line;
    return joined;
}

// Remembers one function, for as long as all that it is told of are the same.
void note(uint32_t& only, uint32_t id, const std::vector<Function>& functions) {
    if (only == kNone) only = id;
    if (only == kSeveral) return;
    if (functions[only].full_name != functions[id].full_name || functions[only].file != functions[id].file) {
        only = kSeveral;
    }
}

}  // namespace

void match_functions(SourceMap sources, Findings& findings) {
    std::vector<Function>& functions = findings.functions;
    const auto add = [&](Function function) {
        functions.push_back(std::move(function));
        return static_cast<uint32_t>(functions.size() - 1);
    };
    const auto declared_at = [&](size_t place) {
        return sources.chains[place].empty() ? 0 : sources.chains[place].front().function;
    };

    std::map<std::pair<uint32_t, uint32_t>, uint32_t> joined;
    std::vector<uint32_t> by_symbol(functions.size(), kNone);
    std::vector<uint32_t> by_declaration(sources.functions.size(), kNone);
    for (size_t place = 0; place < findings.places.size(); ++place) {
        const uint32_t symbol = findings.places[place].function;
        const uint32_t declared = declared_at(place);
        if (declared == 0 || joined.contains({symbol, declared})) continue;
        const uint32_t id = add(join(functions[symbol], sources.functions[declared].function));
        joined[{symbol, declared}] = id;
        note(by_symbol[symbol], id, functions);
        note(by_declaration[declared], id, functions);
    }
    for (const auto& [pair, id] : joined) {
        // One symbol's row held several functions, as after LTO, and has the extent of only one.
        if (by_symbol[pair.first] != kSeveral) continue;
        functions[id].start = sources.functions[pair.second].function.start;
        functions[id].size = sources.functions[pair.second].function.size;
    }

    // An inlined copy takes the name of the one out of line, unless it is sure of its own. Without a line,
    // one declaration may stand for the methods of many classes.
    std::vector<uint32_t> inlined(sources.functions.size(), kNone);
    const auto inlined_copy = [&](uint32_t id) {
        if (inlined[id] != kNone) return inlined[id];
        const SourceMap::Declared& declared = sources.functions[id];
        const uint32_t real = by_declaration[id];
        const bool is_same = real < kSeveral && (functions[real].name == declared.function.name ||
                                                 (!declared.mangled && declared.function.line != 0));
        return inlined[id] = is_same ? real : add(declared.function);
    };

    for (size_t index = 0; index < findings.places.size(); ++index) {
        Findings::Place& place = findings.places[index];
        if (declared_at(index) != 0) {
            place.function = joined[{place.function, declared_at(index)}];
        } else if (functions[place.function].named && by_symbol[place.function] < kSeveral) {
            place.function = by_symbol[place.function];
        }
        place.frames = std::move(sources.chains[index]);
        for (SourceMap::Frame& frame : place.frames) {
            frame.function = &frame == &place.frames.front() ? place.function : inlined_copy(frame.function);
        }
    }
    findings.files = std::move(sources.files);
}

}  // namespace sepia::finalize
