#include "analyzer/reports/stack_ends.h"

#include <algorithm>

#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kFunctionAlignment = 16;

// In the names of the routines that start a fiber, in lower case.
constexpr std::string_view kFiberEntries[] = {"start_context",       "make_fcontext",    "fiber_entry",
                                              "fiber_start",         "fiber_trampoline", "coro_init",
                                              "coroutine_trampoline"};

StackEnd end_in(const result::Module& module, const result::Function& function) {
    if (module.kind == result::ModuleKind::jit) return StackEnd::generated;
    // makecontext's return address is looked up in the padding before a function, which has no tables.
    if (!function.named && function.size < kFunctionAlignment && module.name == "libc.so.6")
        return StackEnd::fiber_entry;
    const std::string name = text::lower_case(function.name);
    const auto is_in_name = [&name](std::string_view word) { return name.find(word) != std::string::npos; };
    return std::ranges::any_of(kFiberEntries, is_in_name) ? StackEnd::fiber_entry : StackEnd::ordinary;
}

}  // namespace

StackEnd StackEnds::of(const result::Sample& sample) {
    if (outermost_.empty()) {
        outermost_.resize(part_.stacks.size());
        by_function_.resize(part_.functions.size());
        for (result::StackId id = result::kStackRoots; id < outermost_.size(); ++id) {
            const result::StackNode& node = part_.stacks[id];
            outermost_[id] = node.caller < result::kStackRoots ? node.location : outermost_[node.caller];
        }
    }
    const result::Location& shown =
        part_.locations[sample.callers < result::kStackRoots ? sample.leaf : outermost_[sample.callers]];
    const result::Location& place = shown.replaced == 0 ? shown : part_.locations[shown.replaced - 1];
    std::optional<StackEnd>& end = by_function_[place.function];
    if (!end) end = end_in(part_.modules[place.module], part_.functions[place.function]);
    return *end;
}

}  // namespace sepia::analyzer
