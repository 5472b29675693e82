#include "analyzer/code/listing.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analyzer/code/assembly.h"
#include "analyzer/code/source_texts.h"
#include "analyzer/query/device_time.h"
#include "analyzer/query/event_choice.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

// Lines without code are shown between two with code that are this near: in the function's body, and where
// a macro or an #include has lent it lines.
constexpr uint32_t kLongestGapInBody = 400;
constexpr uint32_t kLongestGapElsewhere = 4;
constexpr uint32_t kFarthestClosingBrace = 100;

using LineNumbers = std::set<uint32_t>;

size_t indentation(const std::string& line) {
    return line.find_first_not_of(' ');
}

// The last lines often have no code. Where the language has braces, the first that stands as far left as the
// declaration ends the function.
uint32_t end_of_body(const SourceText& text, uint32_t declared, uint32_t last) {
    // The body of an OpenMP construct begins at its pragma, which may stand anywhere.
    while (declared < std::min(last, text.line_count()) && text::trim(text.line(declared)).starts_with('#'))
        ++declared;
    const size_t margin = indentation(text.line(declared));
    for (uint32_t number = last; number - last <= kFarthestClosingBrace && number <= text.line_count();
         ++number) {
        const std::string line = text.line(number);
        const std::string_view words = text::trim(line);
        if (words.empty() || indentation(line) > margin || words.starts_with('#')) continue;
        if (words.starts_with('}')) return number;
        if (words.ends_with('}') || (number != last && words != "{" && !words.ends_with(':'))) break;
    }
    return last;
}

// `declared` is 0 for a file other than the function's own.
LineNumbers with_lines_between(const LineNumbers& with_code, const SourceText& text, uint32_t declared) {
    LineNumbers all = with_code;
    const auto fill = [&](uint32_t after, uint32_t last) {
        for (uint32_t number = std::min(last, text.line_count()); number > after; --number)
            all.insert(number);
    };
    uint32_t previous = 0;
    uint32_t body_end = declared;
    for (const uint32_t number : with_code) {
        const bool is_in_body =
            declared != 0 && previous == body_end && number - previous <= kLongestGapInBody;
        if (is_in_body) body_end = number;
        if (is_in_body || (previous != 0 && number - previous <= kLongestGapElsewhere))
            fill(previous, number);
        previous = number;
    }
    if (declared != 0) fill(body_end, end_of_body(text, declared, body_end));
    return all;
}

std::string why_no_lines(const SampledFunction& sampled) {
    const result::Module& module = sampled.module;
    const std::string& name = sampled.function.name;
    switch (module.kind) {
        case result::ModuleKind::file:
            return fmt::format(
                "{} has no source lines. Build {} with -g, or install its debug package and run "
                "'sepia finalize'. 'sepia report asm' needs neither.",
                name, module.name);
        case result::ModuleKind::jit:
            return name + " is generated code, which has no source lines in a result.";
        case result::ModuleKind::script:
            return name + " has no source lines, as its runtime gave none.";
        case result::ModuleKind::unknown:
            return "These addresses were in no known mapping, so they have no source lines.";
        default:
            return name + " is code of the kernel, which has no source lines in a result.";
    }
}

// By file, the lines that the function's code comes from.
std::map<uint32_t, LineNumbers> lines_with_code(const SampledFunction& sampled,
                                                const std::vector<uint32_t>& own_frames, Listing& listing) {
    std::map<uint32_t, LineNumbers> lines;
    const auto add = [&](uint32_t file, uint32_t line) {
        if (file != kNone && line != 0) lines[file].insert(line);
    };
    for (uint32_t id = 0; id < own_frames.size(); ++id) {
        if (own_frames[id] == id) add(listing.frames[id].file, listing.frames[id].line);
    }
    for (const auto& [address, chain] : sampled.addresses) {
        for (const SeenFrame& frame : chain) {
            if (frame.is_wanted) add(listed_file(listing, frame.file), frame.line);
        }
    }
    return lines;
}

void add_source(const SampledFunction& sampled, const std::vector<uint32_t>& own_frames,
                const CodeStore& store, SourceTexts& sources, Listing& listing) {
    std::map<uint32_t, LineNumbers> with_code = lines_with_code(sampled, own_frames, listing);
    const bool has_own_file = !listing.key.file.empty() && sampled.function.line != 0;
    if (has_own_file && with_code.contains(0)) with_code[0].insert(sampled.function.line);
    if (with_code.empty()) listing.source_problems.push_back(why_no_lines(sampled));

    std::vector<const SourceText*> texts;
    for (ListedFile& file : listing.files) {
        texts.push_back(&sources.get(sampled.module, file.path, store.md5_of(file.path)));
        file = texts.back()->file();
    }
    std::map<std::pair<uint32_t, uint32_t>, uint32_t> ids;
    for (const auto& [file, numbers] : with_code) {
        const SourceText& text = *texts[file];
        // Without a declaration, as in assembly, the body starts at its first line.
        const uint32_t declared = has_own_file ? (file == 0 ? sampled.function.line : 0) : *numbers.begin();
        for (const uint32_t number : with_lines_between(numbers, text, declared)) {
            ids[{file, number}] = listing.lines.size();
            listing.lines.push_back({file, number, text.line(number)});
        }
        std::string& problem = listing.files[file].problem;
        if (problem.empty() && *numbers.rbegin() > text.line_count()) {
            problem = fmt::format("{} has no line {}, so it is not the file that was built.",
                                  listing.files[file].read_from, *numbers.rbegin());
        }
        if (!problem.empty()) listing.source_problems.push_back(problem);
    }

    for (ListedFrame& frame : listing.frames) {
        if (frame.file != kNone) frame.text = texts[frame.file]->line(frame.line);
    }
    for (Instruction& instruction : listing.instructions) {
        if (instruction.frame == kNone || own_frames[instruction.frame] == kNone) continue;
        const ListedFrame& own = listing.frames[own_frames[instruction.frame]];
        if (const auto id = ids.find({own.file, own.line}); id != ids.end()) instruction.line = id->second;
    }
}

}  // namespace

std::vector<Listing> make_listings(const Parts& parts, std::span<const FunctionKey> functions,
                                   const ListingOptions& options) {
    std::vector<SampledFunction> all_sampled(functions.size());
    std::map<std::string, std::vector<const SampledFunction*>> by_module;
    for (size_t index = 0; index < functions.size(); ++index)
        by_module[functions[index].module].push_back(&all_sampled[index]);

    std::map<std::string, CodeStore> stores;
    SourceTexts sources(options);
    parts.for_each([&](const result::Part& part) {
        std::map<result::ModuleId, std::string> modules;
        for (const auto& [index, module] :
             add_sampled_addresses(part, functions, options.inlined, all_sampled))
            modules[module] = functions[index].module;
        for (const auto& [id, identity] : modules)
            stores[identity].read_from_part(part, id, by_module[identity]);
        if (!modules.empty()) sources.look_in_part(part);
    });
    for (auto& [identity, seen] : by_module) {
        std::erase_if(seen, [](const SampledFunction* sampled) { return sampled->addresses.empty(); });
        if (options.reads_binaries) stores[identity].read_from_binary(seen, options.search_directories);
    }

    std::vector<Listing> listings;
    for (size_t index = 0; index < functions.size(); ++index) {
        const SampledFunction& sampled = all_sampled[index];
        listings.push_back({functions[index], sampled.function.name, sampled.module.name, options.inlined});
        if (sampled.addresses.empty()) continue;
        Listing& listing = listings.back();
        listing.is_script = sampled.module.kind == result::ModuleKind::script;
        if (sampled.function.line != 0) listed_file(listing, listing.key.file);  // So that it is the first.
        const CodeStore& store = stores[listing.key.module];
        add_source(sampled, add_assembly(sampled, store, listing), store, sources, listing);
    }
    return listings;
}

std::string skid_warning(const result::Event& event) {
    // A wait is recorded where it happens. Level 1 skids too, if by a constant amount.
    if (is_wait(event) || is_device_time(event) ||
        (event.precise >= 2 && event.unit != EventUnit::nanoseconds) || event.name.empty())
        return {};
    if (event.unit == EventUnit::nanoseconds) {
        return "A timer's samples skid: each lands on the instruction that was to run next, so a slow one's "
               "time shows "
               "after it, perhaps on another line. Loop totals are little affected.";
    }
    if (event.pmu == "software" || event.pmu == "tracepoint" || event.pmu == "intel_pt") return {};
    return fmt::format(
        "{} was not sampled precisely, so its samples skid: each lands some instructions after the one "
        "that caused it, perhaps on another line. Loop totals are little affected. For exact addresses, "
        "collect an event with :pp where the CPU has PEBS or IBS.",
        event.name);
}

}  // namespace sepia::analyzer
