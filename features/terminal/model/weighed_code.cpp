#include "features/terminal/model/weighed_code.h"

#include <fmt/format.h>

namespace sepia::terminal {
namespace {

// Until a part is finalized its samples have no lines, but the listing has read those of its instructions.
void weigh_lines_by_instructions(const Listing& listing, ListingWeights& weights) {
    for (size_t id = 0; id < listing.instructions.size(); ++id) {
        const uint32_t line = listing.instructions[id].line;
        if (line == kNone) continue;
        CodeAmount& sum = weights.lines[line];
        sum.self += weights.instructions[id].self;
        sum.total += weights.instructions[id].total;
        if (sum.total.weight > weights.function.total.weight)
            sum.total = weights.function.total;  // It recurses.
    }
}

}  // namespace

std::shared_ptr<const WeighedCode> CodeReader::get(Model& model, const Figures& figures, FrameId frame) {
    const Profile& profile = figures.profile();
    const FunctionKey key = function_key(profile, profile.frames[frame].function);
    const FileSearch& search = model.sources().search;
    const ListingOptions options{profile.query.inlined, true, search.directories, search.path_prefixes};
    const std::string subject =
        fmt::format("{} {} {}", figures.mark(frame), options.inlined, stacks_key(model.choice));
    // Reading a binary is slow, and gives the whole function. Other code is known only where it was sampled.
    if (figures.kind(frame) != result::ModuleKind::file || was_absent_) listed_version_ = model.version();
    const auto listing =
        model.read_for(model.choice, listing_, {subject, listed_version_},
                       [key, options](const Opened& opened, const Interest&) {
                           return std::move(make_listings(*opened.parts, {&key, 1}, options).front());
                       });
    was_absent_ = listing && listing->name.empty();
    if (!listing) return nullptr;
    const Question question{subject + figures_key(model.choice),
                            fmt::format("{} {}", model.version(), fmt::ptr(listing.get()))};
    return model.read_for(model.choice, weighed_, question, [listing](const Opened& opened, const Interest&) {
        WeighedCode code{listing,
                         std::move(weigh_listings(*opened.parts, opened.query, {listing.get(), 1}).front())};
        if (code.weights.without_line.total.samples == code.weights.function.total.samples)
            weigh_lines_by_instructions(*listing, code.weights);
        return code;
    });
}

}  // namespace sepia::terminal
