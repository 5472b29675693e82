#include "analyzer/code/source_texts.h"

#include <fmt/format.h>

#include "analyzer/render/characters.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

using finalize::SourceState;

constexpr size_t kLongestLine = 1000;
constexpr size_t kTabWidth = 4;
constexpr size_t kMostBytes = 256 << 20;
constexpr const char* kEmbedded = "the result";

std::string problem_of(const finalize::WantedSource& wanted, const finalize::FoundSource& found,
                       const std::string& module) {
    const std::string name = found.path == kEmbedded ? "The embedded " + wanted.path : found.path;
    const bool is_script = os::base_name(wanted.path) == module;  // It is its own module.
    switch (found.state) {
        case SourceState::missing:
            return fmt::format(
                "{} was not found. Name its directory with --search-dir DIR or --path-prefix OLD=NEW, "
                "or collect with --embed-sources.",
                wanted.path);
        case SourceState::too_large:
            return fmt::format("{} is not shown: the limits are {} MiB for a source file and {} MiB for all.",
                               name, result::kLargestSourceFile >> 20, kMostBytes >> 20);
        case SourceState::newer:
            if (is_script)
                return name + " was saved after it was profiled. If it has changed, its lines do not match.";
            return fmt::format(
                "{} is newer than {}. If it has changed since the build, its lines do not match.", name,
                module);
        case SourceState::differs:
            return fmt::format(
                "{} has changed since {} was built (its MD5 differs), so its lines may not match.", name,
                module);
        default:
            return {};
    }
}

}  // namespace

SourceText::SourceText(const finalize::WantedSource& wanted, finalize::FoundSource found,
                       const std::string& module)
    : file_{wanted.path, found.text.empty() ? "" : found.path, problem_of(wanted, found, module)},
      text_(std::move(found.text)) {
    for (const std::string_view line : text::lines(text_)) starts_.push_back(line.data() - text_.data());
}

std::string SourceText::line(uint32_t number) const {
    if (number == 0 || number > starts_.size()) return {};
    std::string shown;
    size_t column = 0;
    for (const char letter : std::string_view(text_).substr(starts_[number - 1])) {
        if (letter == '\n' || letter == '\r') break;
        // Between characters, where it is UTF-8.
        if (shown.size() >= kLongestLine + (is_continuation(letter) ? 3 : 0)) return shown + "...";
        const size_t width = letter == '\t' ? kTabWidth - column % kTabWidth : 1;
        shown.append(width, letter == '\t' ? ' ' : letter);
        column += is_continuation(letter) ? 0 : width;
    }
    return shown;
}

void SourceTexts::look_in_part(const result::Part& part) {
    if (result::has_embedded_sources(part.path)) part_paths_.push_back(part.path);
}

finalize::FoundSource SourceTexts::find(const finalize::WantedSource& wanted) {
    if (bytes_read_ > kMostBytes) return {SourceState::too_large, wanted.path};
    for (const std::string& part_path : part_paths_) {
        try {
            auto source = result::read_embedded_source(part_path, wanted.path);
            if (!source) continue;
            const SourceState state = finalize::state_of(wanted, source->text, source->modified);
            if (state != SourceState::as_built) {
                finalize::FoundSource here = finder_.find(wanted);
                if (here.state == SourceState::as_built) return here;
            }
            return {state, kEmbedded, source->modified, std::move(source->text)};
        } catch (const Error&) {
            continue;  // It is damaged, and may be found elsewhere.
        }
    }
    return finder_.find(wanted);
}

const SourceText& SourceTexts::get(const result::Module& module, const std::string& path,
                                   const std::string& md5) {
    const std::tuple key(path, md5, module.modified);
    if (const auto known = texts_.find(key); known != texts_.end()) return known->second;
    const finalize::WantedSource wanted{path, md5, module.modified};
    finalize::FoundSource found = find(wanted);
    bytes_read_ += found.text.size();
    return texts_.try_emplace(key, wanted, std::move(found), module.name).first->second;
}

}  // namespace sepia::analyzer
