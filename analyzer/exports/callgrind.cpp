// Readers take a function's inclusive cost to be the sum over the calls to it. So every stack starts at one
// made-up root, and a call to a function that is already on the stack costs nothing.
#include "analyzer/exports/callgrind.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "analyzer/counts/call_counts.h"
#include "analyzer/query/totals.h"
#include "analyzer/render/characters.h"
#include "analyzer/render/weight_words.h"

namespace sepia::analyzer {
namespace {

constexpr const char* kUnknown = "???";

struct Function {
    std::string name;
    std::string module = kUnknown;
    // callgrind_annotate would make another function of lines in another file. They count as line 0.
    uint32_t file = kNone;
    uint32_t first_line = 0;
    std::map<uint32_t, uint64_t> self;                      // By line.
    std::map<std::pair<uint32_t, uint32_t>, Amount> calls;  // By line and callee.
};

// The profile's functions, and then one for each FrameKind.
class CallGraph {
public:
    CallGraph(const Profile& profile, const std::optional<CallCounts>& counts) : profile_(profile) {
        const std::vector<Amount> totals = subtree_totals(profile.nodes, profile.series.front().self);
        name_functions();
        choose_files(totals);
        make_names_unique();
        add_costs(totals);
        if (counts) put_counts_for_samples(*counts);
    }

    const std::vector<Function>& functions() const { return functions_; }
    std::string file_of(const Function& function) const {
        return function.file == kNone ? kUnknown : profile_.files[function.file];
    }

private:
    const Frame& frame_of(NodeId node) const { return profile_.frames[profile_.nodes[node].frame]; }

    uint32_t function_of(NodeId node) const {
        const Frame& frame = frame_of(node);
        return frame.kind == FrameKind::code ? frame.function
                                             : profile_.functions.size() + static_cast<size_t>(frame.kind);
    }

    uint32_t line_of(NodeId node) const {
        return frame_of(node).file == functions_[function_of(node)].file ? frame_of(node).line : 0;
    }

    void name_functions() {
        for (const auto& [row, label] : profile_.functions) {
            const result::Module& module = profile_.modules[row.module].row;
            functions_.push_back(
                {label, module.path.empty() ? module.name : module.path, row.file, row.line});
        }
        for (const char* name : {"", "[all]", "[truncated]", "[kernel]"}) functions_.push_back({name});
    }

    // Where most of its lines are, which need not be where it is declared.
    void choose_files(const std::vector<Amount>& totals) {
        std::map<std::pair<uint32_t, uint32_t>, uint64_t> weights;
        for (NodeId node = 0; node < totals.size(); ++node) {
            if (frame_of(node).file != kNone)
                weights[{function_of(node), frame_of(node).file}] += totals[node].weight;
        }
        std::vector<uint64_t> most(functions_.size());
        for (const auto& [ids, weight] : weights) {
            if (weight <= most[ids.first]) continue;
            most[ids.first] = weight;
            functions_[ids.first].file = ids.second;
        }
        for (size_t id = 0; id < profile_.functions.size(); ++id) {
            if (functions_[id].file != profile_.functions[id].row.file) functions_[id].first_line = 0;
        }
    }

    // callgrind_annotate knows a function by its file and name alone.
    void make_names_unique() {
        std::map<std::pair<uint32_t, std::string>, uint32_t> uses;
        for (const Function& function : functions_) ++uses[{function.file, function.name}];
        for (size_t id = 0; id < profile_.functions.size(); ++id) {
            Function& function = functions_[id];
            if (uses[{function.file, function.name}] > 1)
                function.name += " in " + profile_.modules[profile_.functions[id].row.module].label;
        }
    }

    void add_costs(const std::vector<Amount>& totals) {
        OutermostCalls outermost(functions_.size());
        walk_in_preorder(totals.size(), parents_in(profile_.nodes), [&](NodeId node, Subtree call) {
            const uint32_t id = function_of(node);
            const uint64_t self = profile_.series.front().self[node].weight;
            if (self != 0) functions_[id].self[line_of(node)] += self;
            const uint64_t cost = outermost.counts(id, call) ? totals[node].weight : 0;
            if (const NodeId caller = profile_.nodes[node].parent; caller != kNone)
                functions_[function_of(caller)].calls[{line_of(caller), id}] += {cost, totals[node].samples};
        });
    }

    // Readers add up the calls to a function, and take a call that was made 0 times for no call.
    void put_counts_for_samples(const CallCounts& counts) {
        std::vector<std::map<uint64_t*, uint64_t>> unknown(
            functions_.size());  // By callee, with their samples.
        for (Function& caller : functions_) {
            for (auto& [call, amount] : caller.calls)
                unknown[call.second][&amount.samples] = std::exchange(amount.samples, 1);
        }
        std::vector<std::vector<uint64_t*>> known(functions_.size());
        for (const auto& [site, calls] : counts.by_site) {
            Function& caller = functions_[site.caller];
            uint64_t& count = caller.calls[{site.file == caller.file ? site.line : 0, site.callee}].samples;
            if (unknown[site.callee].erase(&count) != 0) count = 0;
            if (std::exchange(count, count + calls) == 0) known[site.callee].push_back(&count);
        }
        for (const auto& [callee, calls] : counts.by_function)
            make_up_total(callee, calls, known[callee], unknown[callee]);
    }

    void make_up_total(uint32_t callee, uint64_t total, const std::vector<uint64_t*>& known,
                       const std::map<uint64_t*, uint64_t>& unknown) {
        uint64_t sum = unknown.size();
        uint64_t samples = 0;
        for (const uint64_t* count : known) sum += *count;
        for (const auto& call : unknown) samples += call.second;
        if (sum > total && !known.empty()) {
            // Stacks leave out a caller that jumped, so its calls were counted twice.
            uint64_t& most =
                **std::ranges::max_element(known, {}, [](const uint64_t* count) { return *count; });
            most -= std::min(sum - total, most - 1);
        }
        uint64_t left = total - std::min(sum, total);
        for (const auto& [count, own] : unknown) {
            const auto share =
                own >= samples ? left : static_cast<uint64_t>(static_cast<long double>(left) * own / samples);
            *count += share;
            left -= share;
            samples -= own;
        }
        if (left != 0)
            functions_[profile_.functions.size() + static_cast<size_t>(FrameKind::group)]
                .calls[{0, callee}]
                .samples += left;
    }

    const Profile& profile_;
    std::vector<Function> functions_;
};

// "(3) name" at first and "(3)" afterwards, which also lets a name start with a parenthesis.
class Names {
public:
    std::string operator()(const std::string& name) {
        const auto [entry, is_new] = ids_.try_emplace(name, ids_.size() + 1);
        if (!is_new) return fmt::format("({})", entry->second);
        const bool is_blank = name.find_first_not_of(' ') == std::string::npos;
        return fmt::format("({}) {}", entry->second, is_blank ? kUnknown : printable(name));
    }

private:
    std::map<std::string, size_t> ids_;
};

void write_header(const Parts& parts, const Profile& profile, bool has_counts, Output& output) {
    const Series& series = profile.series.front();
    std::string command;
    parts.for_each([&command](const result::Part& part) {
        if (command.empty()) command = part.run.command;
    });
    output.write(fmt::format("# callgrind format\nversion: 1\ncreator: sepia\ncmd: {}\n",
                             printable(command.empty() ? parts.name() : command)));
    output.write(
        has_counts
            ? "desc: Calls: counted in a second run. Those through pointers are shared out by time, and "
              "those of a function that was inlined or not counted are given as 1\n"
            : "desc: Calls: a count of calls is the number of samples that were taken within them\n");
    if (const std::string selection = selection_terms(profile.query); !selection.empty())
        output.write(fmt::format("desc: Filter: {}\n", printable(selection)));
    const bool is_time = series.unit == Unit::nanoseconds;
    output.write(fmt::format("positions: line\nevent: {0} : {1}{2}\nevents: {0}\nsummary: {3}\n",
                             weight_word(series) + (is_time ? "_ns" : ""), printable(weight_noun(series)),
                             is_time ? " in nanoseconds" : "", series.selected.weight));
}

}  // namespace

Query callgrind_query(Query selection) {
    selection.keys = {Key::function, Key::source_line};
    return selection;
}

void write_callgrind(const Parts& parts, const Profile& profile, Output& output) {
    const std::optional<CallCounts> counts = count_calls(parts, profile);
    write_header(parts, profile, counts.has_value(), output);
    const CallGraph graph(profile, counts);
    Names modules;
    Names files;
    Names functions;
    for (const Function& function : graph.functions()) {
        if (function.self.empty() && function.calls.empty()) continue;
        output.write(fmt::format("\nob={}\nfl={}\nfn={}\n", modules(function.module),
                                 files(graph.file_of(function)), functions(function.name)));
        for (const auto& [line, weight] : function.self) output.write(fmt::format("{} {}\n", line, weight));
        for (const auto& [call, amount] : function.calls) {
            const Function& callee = graph.functions()[call.second];
            if (callee.module != function.module)
                output.write(fmt::format("cob={}\n", modules(callee.module)));
            if (callee.file != function.file)
                output.write(fmt::format("cfi={}\n", files(graph.file_of(callee))));
            output.write(fmt::format("cfn={}\ncalls={} {}\n{} {}\n", functions(callee.name), amount.samples,
                                     callee.first_line, call.first, amount.weight));
        }
    }
    output.write(fmt::format("\ntotals: {}\n", profile.series.front().selected.weight));
}

}  // namespace sepia::analyzer
