#include "features/terminal/views/found_calls.h"

#include <fmt/format.h>

#include <utility>

#include "analyzer/render/numbers.h"

namespace sepia::terminal {

void FoundCalls::step(int by) {
    place_ = by == 0 ? 0 : place_ + by;
    is_due_ = true;
}

std::optional<std::vector<FunctionMark>> FoundCalls::update(const SharedFigures& figures, Context& context) {
    summary_.clear();
    if (context.search.is_empty()) {
        is_due_ = false;
        return std::nullopt;
    }
    const auto finds = context.model.derive(
        later_, {context.search.typed()}, figures,
        [search = context.search](const SharedFigures& all) { return find_calls(*all, search); });
    if (!finds) return std::nullopt;
    summary_ = fmt::format("{} found, in {}", format_percent(percent_of(finds->weight, figures->total(0))),
                           counted(finds->count, "place"));
    if (!std::exchange(is_due_, false) || finds->paths.empty()) return std::nullopt;
    const int64_t count = std::ssize(finds->paths);
    place_ = (place_ % count + count) % count;
    return finds->paths[place_];
}

}  // namespace sepia::terminal
