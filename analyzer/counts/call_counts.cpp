#include "analyzer/counts/call_counts.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "analyzer/counts/counts.h"
#include "analyzer/query/frames.h"

namespace sepia::analyzer {
namespace {

class CallCounter {
public:
    explicit CallCounter(const Profile& profile) {
        for (uint32_t id = 0; id < profile.files.size(); ++id) files_[profile.files[id]] = id;
        for (uint32_t id = 0; id < profile.functions.size(); ++id) {
            const result::Function& row = profile.functions[id].row;
            functions_[{module_identity(profile.modules[row.module].row), row.full_name, row.file}] = id;
        }
        keeps_inlined_ = profile.query.inlined;
    }

    void add(const result::Part& part, const Counts& counts) {
        std::vector<uint32_t> ids;
        for (const FunctionCounts& function : counts.functions) {
            const uint32_t id = ids.emplace_back(id_of(part, function.function));
            calls_.by_function[id] += function.calls;
            if (!function.is_counted()) uncounted_.insert(id);
        }
        std::map<std::pair<result::FunctionId, uint64_t>, result::SourceFrameId> sources;
        for (const result::Location& location : part.locations)
            sources[{location.function, location.address}] = location.source;
        for (const result::CountedCall& call : counts.calls) {
            if (call.callee == kNone) continue;
            CallSite site{ids[call.callee], ids[call.function]};
            const auto source = sources.find({counts.functions[call.function].function, call.address});
            if (source != sources.end() && source->second != result::kNoSourceFrame)
                place(part, source->second, site);
            if (site.callee != kNone && site.caller != kNone) calls_.by_site[site] += call.calls;
        }
    }

    CallCounts finish() && {
        for (const uint32_t id : uncounted_) calls_.by_function.erase(id);
        std::erase_if(calls_.by_site,
                      [&](const auto& site) { return uncounted_.contains(site.first.callee); });
        return std::move(calls_);
    }

private:
    uint32_t file_of(const result::Part& part, result::FileId file) const {
        const auto found = files_.find(part.files[file].path);
        return file != result::kNoFile && found != files_.end() ? found->second : kNone;
    }

    uint32_t id_of(const result::Part& part, result::FunctionId id) const {
        const result::Function& row = part.functions[id];
        const auto found = functions_.find(
            {module_identity(part.modules[row.module]), row.full_name, file_of(part, row.file)});
        return found != functions_.end() ? found->second : kNone;
    }

    void place(const result::Part& part, result::SourceFrameId id, CallSite& site) const {
        while (!keeps_inlined_ && part.source_frames[id].inlined_at != result::kNoSourceFrame)
            id = part.source_frames[id].inlined_at;
        const result::SourceFrame& frame = part.source_frames[id];
        if (const uint32_t caller = id_of(part, frame.function); caller != kNone)
            site = {site.callee, caller, file_of(part, frame.file), frame.line};
    }

    std::map<std::string, uint32_t> files_;
    std::map<std::tuple<std::string, std::string, uint32_t>, uint32_t> functions_;
    bool keeps_inlined_ = true;
    std::set<uint32_t> uncounted_{kNone};
    CallCounts calls_;
};

// The many parts of a continuous result never have any, and are not read again to find that out.
bool may_have_counts(const Parts& parts) {
    const result::Part* lone = parts.whole_lone_part();
    return lone != nullptr ? has_counts(*lone) : parts.has_ranks();
}

}  // namespace

std::optional<uint64_t> CallCounts::calls_of(std::span<const uint32_t> functions) const {
    uint64_t calls = 0;
    for (const uint32_t function : functions) {
        if (!by_function.contains(function)) return std::nullopt;
        calls += by_function.at(function);
    }
    return calls;
}

std::optional<uint64_t> CallCounts::calls_between(std::span<const uint32_t> callers,
                                                  std::span<const uint32_t> callees) const {
    std::optional<uint64_t> calls;
    for (const uint32_t callee : callees) {
        for (auto site = by_site.lower_bound({callee, 0, 0});
             site != by_site.end() && site->first.callee == callee; ++site) {
            if (std::ranges::count(callers, site->first.caller) != 0)
                calls = calls.value_or(0) + site->second;
        }
    }
    return calls;
}

std::optional<CallCounts> count_calls(const Parts& parts, const Profile& profile) {
    const Query& query = profile.query;
    const auto picks_samples = [](const Filter& filter) {
        return filter.key != Key::function && filter.key != Key::module;
    };
    if (!may_have_counts(parts) || !query.has(Key::function) || query.has_sample_key() ||
        !query.time.is_everything() || !parts.range().is_everything() ||
        std::ranges::any_of(query.filters, picks_samples))
        return std::nullopt;
    CallCounter counter(profile);
    bool has_all = true;
    parts.for_each([&](const result::Part& part) {
        const std::optional<Counts> counts = read_counts(part);
        has_all &= counts && !counts->functions.empty();
        if (has_all) counter.add(part, *counts);
    });
    return has_all ? std::optional(std::move(counter).finish()) : std::nullopt;
}

}  // namespace sepia::analyzer
