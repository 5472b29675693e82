#include "analyzer/render/shorten_commands.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "analyzer/render/characters.h"
#include "common/text/shell.h"

namespace sepia::analyzer {
namespace {

using ShellWords = std::vector<std::string_view>;
// By program and word, how many commands have it.
using WordCounts = std::map<std::pair<std::string_view, std::string_view>, size_t>;

constexpr std::string_view kDots = "...";
constexpr size_t kShortestPiece = 12;

// The program is without its folder.
ShellWords words_to_show(std::string_view command) {
    ShellWords words = text::split_shell_words(command);
    if (!words.empty() && !words.front().starts_with('\'')) {
        const size_t slash = words.front().rfind('/');
        if (slash != std::string_view::npos && slash + 1 < words.front().size())
            words.front().remove_prefix(slash + 1);
    }
    return words;
}

// Empty words are left out, with dots for each run of them.
std::string with_gaps(const std::vector<std::string>& words) {
    std::string line;
    for (size_t index = 0; index < words.size(); ++index) {
        const bool follows_gap = index > 0 && words[index - 1].empty();
        if (words[index].empty() && follows_gap) continue;
        if (index > 0) line += ' ';
        line += words[index].empty() ? kDots : words[index];
    }
    return line;
}

// A path's end says most, and any other word's start.
std::string piece_of(std::string_view word, size_t width) {
    if (word.starts_with('\'') || word.find('/') == std::string_view::npos)
        return std::string(head(word, width - kDots.size())).append(kDots);
    return std::string(kDots).append(tail(word, width - kDots.size()));
}

// The words that tell it from the other commands of its program come first, or the files where none do. Then
// as much of its start as fits.
std::string pick_words(const ShellWords& words, const WordCounts& counts, size_t width) {
    enum class Worth : uint8_t { needed, telling, file, other };
    const size_t peers = counts.at({words.front(), words.front()});
    const auto rank = [&](size_t index) {
        const std::string_view word = words[index];
        if (index == 0 || word.starts_with('[')) return std::tuple(Worth::needed, false, size_t{0});
        // What a compiler writes, or only searches, is not what it works on.
        const std::string_view before = words[index - 1];
        const bool is_aside = word.starts_with('-') || before == "-o" || before == "-I" ||
                              before.starts_with("-M") || before.starts_with("-dump");
        const size_t count = counts.at({words.front(), word});
        const bool is_temporary = word.find("/tmp/cc") != word.npos;
        if (count < peers && !is_temporary) return std::tuple(Worth::telling, is_aside, count);
        const bool is_file = !is_aside && !is_temporary && word.find('.', 1) != word.npos;
        return std::tuple(is_file ? Worth::file : Worth::other, false, size_t{0});
    };
    std::vector<size_t> order(words.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, rank);

    std::vector<std::string> kept(words.size());
    std::set<std::string_view> seen;
    bool has_argument = false;
    for (const size_t index : order) {
        const Worth worth = std::get<Worth>(rank(index));
        if (worth != Worth::other && !seen.insert(words[index]).second) continue;
        kept[index] = words[index];
        const size_t needed = display_width(with_gaps(kept));
        if (needed <= width) {
            has_argument |= worth != Worth::needed;
            continue;
        }
        const size_t room =
            display_width(words[index]) - std::min(display_width(words[index]), needed - width);
        kept[index] = room >= kShortestPiece && !has_argument ? piece_of(words[index], room) : "";
        break;
    }
    return std::string(head(with_gaps(kept), width));
}

}  // namespace

std::vector<std::string> shorten_commands(const std::vector<Name>& commands) {
    std::vector<ShellWords> all_words;
    WordCounts counts;
    for (const Name& command : commands) {
        const ShellWords& words = all_words.emplace_back(words_to_show(command.text));
        for (const std::string_view word : std::set(words.begin(), words.end()))
            ++counts[{words.front(), word}];
    }
    std::vector<std::string> texts;
    for (size_t index = 0; index < commands.size(); ++index) {
        const auto& [command, width] = commands[index];
        const ShellWords& words = all_words[index];
        const std::string_view from_name =
            std::string_view(command).substr(words.empty() ? 0 : words.front().data() - command.data());
        texts.push_back(display_width(command) <= width     ? command
                        : display_width(from_name) <= width ? std::string(from_name)
                                                            : pick_words(words, counts, width));
    }
    return texts;
}

}  // namespace sepia::analyzer
