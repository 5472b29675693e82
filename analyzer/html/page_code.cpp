#include "analyzer/html/page_code.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/query/frames.h"
#include "analyzer/query/totals.h"

namespace sepia::analyzer {
namespace {

constexpr size_t kMostListings = 150;
constexpr size_t kMostRows = 150'000;  // Lines and instructions, of all listings.
// A caller is worth a listing too, but less than the function in which the time is spent.
constexpr double kWorthOfTotal = 0.05;

std::vector<FunctionKey> hottest_functions(const Profile& profile) {
    std::vector<double> worth(profile.functions.size());
    for (const Series& series : profile.series) {
        for (const FrameTotal& row :
             series.selected.weight == 0 ? std::vector<FrameTotal>() : frame_totals(profile, series)) {
            double& best = worth[profile.frames[row.frame].function];
            best =
                std::max(best, (row.self.weight + kWorthOfTotal * row.total.weight) / series.selected.weight);
        }
    }
    std::vector<uint32_t> ids;
    for (uint32_t id = 0; id < worth.size(); ++id) {
        const result::ModuleKind kind = profile.modules[profile.functions[id].row.module].row.kind;
        if (worth[id] > 0 && kind != result::ModuleKind::kernel && kind != result::ModuleKind::unknown)
            ids.push_back(id);
    }
    std::stable_sort(ids.begin(), ids.end(),
                     [&worth](uint32_t one, uint32_t other) { return worth[one] > worth[other]; });
    std::vector<FunctionKey> keys(std::min(ids.size(), kMostListings));
    for (size_t index = 0; index < keys.size(); ++index) keys[index] = function_key(profile, ids[index]);
    return keys;
}

void drop_source_text(Listing& listing) {
    for (ListedLine& line : listing.lines) line.text.clear();
    for (ListedFrame& frame : listing.frames) frame.text.clear();
    listing.source_problems = {"This page was made with --no-source, so it has line numbers alone."};
}

std::string flow_json(const Listing& listing, const branch_records::ListedFlow& flow) {
    std::vector<std::string> notes;
    std::vector<uint32_t> table_targets;
    for (uint32_t id = 0; id < flow.instructions.size(); ++id) {
        const branch_records::InstructionFlow& seen = flow.instructions[id];
        if (seen.is_table_target) table_targets.push_back(id);
        if (const std::string words = branch_words(listing.instructions[id], seen); !words.empty())
            notes.push_back(
                fmt::format("[{},[{},{}]]", id, json_name(words), json_array(target_words(seen), json_name)));
    }
    const auto trips = [](const branch_records::LoopFlow& loop) { return json_name(trip_words(loop)); };
    return fmt::format(R"({{"notes":{},"tableTargets":{},"trips":{}}})", json_array(notes, std::identity()),
                       json_array(table_targets, json_id), json_array(flow.loops, trips));
}

std::string listing_json(const Listing& listing, FrameId frame, const std::vector<std::string>& places,
                         const branch_records::ListedFlow* flow) {
    const auto file = [](const ListedFile& row) { return json_name(row.path); };
    const auto line = [](const ListedLine& row) {
        return fmt::format("[{},{},{}]", row.file, row.number, json_name(row.text));
    };
    const auto source_frame = [](const ListedFrame& row) {
        return fmt::format("[{},{},{},{},{}]", json_name(row.function), json_id(row.file), row.line,
                           json_name(row.text), json_id(row.inlined_at));
    };
    const auto instruction = [](const Instruction& row) {
        return fmt::format(R"(["{:x}",{},{},{},{},{},{},{}])", row.address, json_name(row.text),
                           json_id(row.target), json_name(row.target_name), json_id(row.frame),
                           json_id(row.line), json_id(row.loop), row.in_function);
    };
    const auto piece = [](const Piece& row) {
        return fmt::format("[{},{},{}]", row.first, json_name(row.name), row.is_host);
    };
    const auto loop = [](const Loop& row) {
        return fmt::format("[{},{},{}]", json_id(row.outer), row.head, json_id(row.frame));
    };
    return fmt::format(
        R"({{"frame":{},"files":{},"lines":{},"frames":{},"instructions":{},"pieces":{},"loops":{},"places":{},)"
        R"("sourceProblems":{},"codeProblems":{},"flow":{}}})",
        json_id(frame), json_array(listing.files, file), json_array(listing.lines, line),
        json_array(listing.frames, source_frame), json_array(listing.instructions, instruction),
        json_array(listing.pieces, piece), json_array(listing.loops, loop),
        json_array(places, std::identity()), json_array(listing.source_problems, json_name),
        json_array(listing.code_problems, json_name), flow == nullptr ? "null" : flow_json(listing, *flow));
}

}  // namespace

PageCode::PageCode(const Parts& parts, const Profile& profile, const FileSearch& search, bool omits_source) {
    const ListingOptions options{profile.query.inlined, true, search.directories, search.path_prefixes};
    size_t rows = 0;
    for (Listing& listing : make_listings(parts, hottest_functions(profile), options)) {
        const size_t size = listing.lines.size() + listing.instructions.size();
        if (rows + size > kMostRows && !listings_.empty()) continue;
        rows += size;
        if (omits_source) drop_source_text(listing);
        listings_.push_back(std::move(listing));
    }
    places_.resize(listings_.size());
    flows_ = branch_records::flows_in(parts, profile.query, listings_);
}

void PageCode::begin_part(const result::Part& part) {
    const size_t known_sites = site_ids_.size();
    part_sites_.assign(part.locations.size(), 0);
    for (size_t index = 0; index < listings_.size(); ++index) {
        for (const CodePlace& place : find_places(listings_[index], part)) {
            const result::Location& location = part.locations[place.location];
            const uint32_t site =
                site_ids_
                    .try_emplace({module_identity(part.modules[location.module]), location.address},
                                 site_ids_.size() + 1)
                    .first->second;
            part_sites_[place.location] = site;
            if (site > known_sites)
                places_[index].push_back(fmt::format("[{},{},{}]", site, json_id(place.instruction),
                                                     json_array(place.lines, json_id)));
        }
    }
    part_paths_.assign(part.stacks.size(), 0);
    for (result::StackId id = result::kStackRoots; id < part.stacks.size(); ++id) {
        const uint32_t callers = part_paths_[part.stacks[id].caller];
        const uint32_t site = part_sites_[part.stacks[id].location];
        part_paths_[id] =
            site == 0 || paths_[callers].frame == site ? callers : path_tree_.child(callers, site);
    }
}

void PageCode::write(const Profile& profile, Payload& payload) const {
    std::map<FunctionKey, FrameId> frames;
    for (const Listing& listing : listings_) frames[listing.key] = kNone;
    for (FrameId id = 0; id < profile.frames.size(); ++id) {
        if (profile.frames[id].function == kNone) continue;
        if (const auto found = frames.find(function_key(profile, profile.frames[id].function));
            found != frames.end())
            found->second = id;
    }
    payload.add_member("listings", json_array(listings_, [&](const Listing& listing) {
                           const size_t index = &listing - listings_.data();
                           return listing_json(listing, frames[listing.key], places_[index],
                                               flows_.empty() ? nullptr : &flows_[index]);
                       }));
    payload.add_column("pathParent", paths_, [](const Node& node) { return node.parent; });
    payload.add_column("pathSite", paths_, [](const Node& node) { return node.frame; });
}

}  // namespace sepia::analyzer
