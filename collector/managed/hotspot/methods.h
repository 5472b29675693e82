// The names and lines of a JVM's methods.
#pragma once

#include "collector/managed/hotspot/encodings.h"
#include "collector/managed/hotspot/layout.h"
#include "collector/managed/runtime/code_by_time.h"
#include "collector/stacks/script_places.h"

namespace sepia::collector::managed::hotspot {

struct Method {
    RuntimeAddress start = 0;  // Of HotSpot's own Method.
    RuntimeAddress end = 0;
    std::pair<RuntimeAddress, ScriptFunctionId> identity;

    RuntimeAddress pool = 0;
    std::string class_symbol;
    RuntimeAddress bytecodes = 0;
    uint64_t bytecode_count = 0;  // 0 for a native method.
    std::vector<LineStart> lines;

    ScriptFunctionId function() const { return identity.second; }
    bool holds(RuntimeAddress bytecode) const { return bytecode - bytecodes < bytecode_count; }
};

class Methods {
public:
    Methods(Target& target, const Layout& layout, ScriptPlaces& places);

    // No code where the address is not that of a method.
    CodeByTime<Method>::Found find(RuntimeAddress address, Nanoseconds time);

    // As it was at some moment since `time`, for a caller that knows it to have stayed. Null for none.
    const Method* since(RuntimeAddress address, Nanoseconds time) {
        return find(address, time + CodeByTime<Method>::kTrustedAfter).code;
    }

private:
    std::optional<Method> read(RuntimeAddress address);
    bool seems_unchanged(const Method& known);
    std::string symbol(RuntimeAddress address);
    std::string constant(RuntimeAddress pool, uint64_t index);

    Target& target_;
    const Layout& layout_;
    ScriptPlaces& places_;
    CodeByTime<Method> known_;
};

}  // namespace sepia::collector::managed::hotspot
