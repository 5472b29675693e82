#include "collector/stacks/script_places.h"

namespace sepia::collector {
namespace {

constexpr size_t kMostScriptFunctions = 200'000;
constexpr size_t kMostScriptPlaces = 2'000'000;
constexpr size_t kLongestScriptName = 4096;
constexpr size_t kDeepestInlining = 256;
constexpr ScriptFunctionId kSurplusFunction{0};
constexpr ScriptPlaceId kSurplusPlace{1};

size_t inlining_depth(const symbols::ScriptPlace* place) {
    size_t depth = 0;
    for (; place != nullptr; place = place->inlined_at.get()) ++depth;
    return depth;
}

}  // namespace

ScriptPlaces::ScriptPlaces() : places_(1) {
    place(function({.name = "[too many functions]"}), 0);
}

ScriptFunctionId ScriptPlaces::function(symbols::ScriptFunction function) {
    std::string key = std::to_string(function.line);
    for (std::string* text : {&function.name, &function.full_name, &function.file}) {
        text->resize(std::min(text->size(), kLongestScriptName));
        key.append(1, '\0').append(*text);
    }
    if (const auto known = function_ids_.find(key); known != function_ids_.end()) return known->second;
    if (functions_.size() == kMostScriptFunctions) return kSurplusFunction;
    functions_.push_back(std::make_shared<const symbols::ScriptFunction>(std::move(function)));
    return function_ids_[key] = static_cast<ScriptFunctionId>(functions_.size() - 1);
}

ScriptPlaceId ScriptPlaces::add_place(symbols::ScriptPlace place) {
    places_.push_back(std::make_shared<const symbols::ScriptPlace>(std::move(place)));
    return static_cast<ScriptPlaceId>(places_.size() - 1);
}

ScriptPlaceId ScriptPlaces::place(ScriptFunctionId function, uint32_t line, ScriptPlaceId inlined_at) {
    const auto index = static_cast<uint32_t>(function);
    const auto find = [&](FlatMap<ScriptPlaceId>& ids, uint64_t key, ScriptPlaceId call) {
        if (const ScriptPlaceId* known = ids.find(key)) return *known;
        if (places_.size() >= kMostScriptPlaces) return kSurplusPlace;
        if (inlining_depth((*this)[call].get()) >= kDeepestInlining) return call;
        return ids.find_or_make(key, [&] { return add_place({functions_[index], line, (*this)[call]}); });
    };
    const ScriptPlaceId own = find(by_line_, pair_key(index, line), ScriptPlaceId::none);
    if (inlined_at == ScriptPlaceId::none) return own;
    return find(inlined_, pair_key(static_cast<uint32_t>(own), static_cast<uint32_t>(inlined_at)),
                inlined_at);
}

}  // namespace sepia::collector
