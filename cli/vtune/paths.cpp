#include "cli/vtune/paths.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::cli::vtune {
namespace {

constexpr std::string_view kAnalysisMark = "{at}";
constexpr const char* kDefaultPattern = "r@@@{at}";

std::string with_analysis(std::string_view pattern, std::string_view suffix) {
    std::string name;
    for (size_t mark = 0; (mark = pattern.find(kAnalysisMark)) != std::string_view::npos;) {
        name.append(pattern.substr(0, mark)).append(suffix);
        pattern.remove_prefix(mark + kAnalysisMark.size());
    }
    return name.append(pattern);
}

// A path whose last component has a run of @ signs.
struct Pattern {
    std::string directory;  // Empty, or with its final slash.
    std::string before;
    size_t digits = 0;
    std::string after;
};

std::optional<Pattern> pattern_of(std::string path) {
    while (path.size() > 1 && path.ends_with('/')) path.pop_back();
    const size_t name = path.rfind('/') + 1;
    const size_t first = path.find('@', name);
    if (first == std::string::npos) return std::nullopt;
    const size_t end = std::min(path.find_first_not_of('@', first), path.size());
    return Pattern{path.substr(0, name), path.substr(name, first - name), end - first, path.substr(end)};
}

bool fits(const std::string& pattern, const std::string& text) {
    std::string glob;
    for (const char letter : pattern)
        glob.append(std::string_view("*?[\\").find(letter) == std::string_view::npos ? 0 : 1, '\\') += letter;
    return ::fnmatch(with_analysis(glob, "[a-z]*").c_str(), text.c_str(), 0) == 0;
}

// Of any analysis, so that numbers tell the order of runs.
std::optional<std::pair<uint32_t, std::string>> highest_in_use(const Pattern& pattern) {
    std::optional<std::pair<uint32_t, std::string>> highest;
    for (const std::string& name : os::list_directory(pattern.directory.empty() ? "." : pattern.directory)) {
        for (size_t start = 0; start < name.size(); ++start) {
            const size_t end = std::min(name.find_first_not_of("0123456789", start), name.size());
            const auto number = text::parse_integer<uint32_t>(name.substr(start, end - start));
            if (!number || end - start < pattern.digits || !fits(pattern.before, name.substr(0, start)) ||
                !fits(pattern.after, name.substr(end)))
                continue;
            if (!highest || *number >= highest->first) highest = {*number, pattern.directory + name};
            break;
        }
    }
    return highest;
}

std::vector<std::string> named_results(const Invocation& invocation) {
    std::vector<std::string> paths = invocation.all("result-dir");
    if (std::count(paths.begin(), paths.end(), "") != 0) throw Error("-result-dir got an empty name");
    const auto base = invocation.last("user-data-dir");
    if (paths.empty()) paths.emplace_back(base || invocation.last("app-working-dir") ? kDefaultPattern : "");
    for (std::string& path : paths) {
        if (base && !base->empty() && !path.starts_with('/')) path = fmt::format("{}/{}", *base, path);
    }
    const size_t most = invocation.action == kReport ? 2 : 1;
    if (paths.size() > most) throw Error("-result-dir is given too often: only -report takes two results");
    return paths;
}

}  // namespace

std::string new_result(const Invocation& invocation, const std::string& suffix) {
    const std::string path = named_results(invocation).front();
    const auto pattern = pattern_of(path);
    if (!pattern) return with_analysis(path, suffix);
    const auto highest = highest_in_use(*pattern);
    return with_analysis(
        fmt::format("{}{}{:0{}}{}", pattern->directory, pattern->before,
                    highest ? uint64_t{highest->first} + 1 : 0, pattern->digits, pattern->after),
        suffix);
}

std::vector<std::string> existing_results(const Invocation& invocation) {
    std::vector<std::string> paths = named_results(invocation);
    for (std::string& path : paths) {
        const auto pattern = pattern_of(path);
        if (!pattern || os::exists(path)) continue;
        const auto highest = highest_in_use(*pattern);
        if (!highest) throw Error(fmt::format("no result matches {}. Check the path given to -r.", path));
        path = highest->second;
    }
    return paths;
}

std::vector<std::string> search_directories(const Invocation& invocation, std::string_view flag) {
    std::vector<std::string> directories = invocation.all(flag);
    for (std::string& directory : directories) {
        const std::string kind = directory.substr(0, directory.find_first_of(":="));
        const size_t equals = directory.find('=');
        if (equals != std::string::npos && (kind == "all" || kind == "bin" || kind == "sym" || kind == "src"))
            directory.erase(0, equals + 1);
    }
    return directories;
}

}  // namespace sepia::cli::vtune
