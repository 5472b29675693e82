#include "common/finalize/source_files.h"

#include <fmt/format.h>
#include <md5.h>

#include <algorithm>

#include "common/elf/image.h"
#include "common/os/files.h"
#include "common/result/part.h"
#include "common/symbols/search_index.h"

namespace sepia::finalize {
namespace {

constexpr size_t kMostEmbeddedBytes = 128 << 20;

std::string md5_of(std::string_view text) {
    MD5_CTX context;
    MD5Init(&context);
    MD5Update(&context, reinterpret_cast<const uint8_t*>(text.data()), text.size());
    std::string sum(MD5_DIGEST_LENGTH, '\0');
    MD5Final(reinterpret_cast<uint8_t*>(sum.data()), &context);
    return sum;
}

// As it was before a checkout or an editor on Windows.
std::string as_on_unix(std::string_view text) {
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    std::string plain;
    for (const char letter : text) {
        if (letter == '\n' && plain.ends_with('\r')) plain.pop_back();
        plain += letter;
    }
    return plain;
}

// No more than its stated size is read, so that a file such as /proc/kmsg cannot block.
FoundSource read_source(const std::string& path, const WantedSource& wanted) {
    const elf::SharedImage file = elf::open_image(path);
    if (!file || file->size() == 0) return {};
    if (file->size() > result::kLargestSourceFile) return {SourceState::too_large, path};
    std::string text(file->size(), '\0');
    if (!file->read(FileOffset{0}, std::as_writable_bytes(std::span(text)))) return {};
    return {state_of(wanted, text, file->modified()), path, file->modified(), std::move(text)};
}

// "/a/b" is no prefix of "/a/bc", and "." is one of every relative path.
std::optional<std::string> with_prefix(std::string_view path, std::string_view from, const std::string& to) {
    while (from.ends_with('/')) from.remove_suffix(1);
    if (from.starts_with("./")) from.remove_prefix(2);
    if (from == "." && !path.starts_with('/')) return to + "/" + std::string(path);
    if (!path.starts_with(from) || (path.size() > from.size() && path[from.size()] != '/'))
        return std::nullopt;
    return to + std::string(path.substr(from.size()));
}

// How many of their last names two paths share.
size_t common_ending(const std::string& one, const std::string& other) {
    const std::string first = "/" + one;
    const std::string second = "/" + other;
    const auto end = std::mismatch(first.rbegin(), first.rend(), second.rbegin(), second.rend()).first;
    return std::count(first.rbegin(), end, '/');
}

bool has_text(const FoundSource& source) {
    return source.state >= SourceState::as_built;
}

std::map<std::string, WantedSource> sources_of(const result::Part& part) {
    std::map<std::string, WantedSource> wanted;
    const auto add = [&](const std::string& path, result::ModuleId module) -> WantedSource& {
        return wanted.try_emplace(path, WantedSource{path, "", part.modules[module].modified}).first->second;
    };
    for (const result::SourceFrame& frame : std::span(part.source_frames).subspan(1))
        add(part.files[frame.file].path, part.functions[frame.function].module);
    for (result::ModuleId module = 0; module < part.modules.size(); ++module) {
        const auto code =
            part.modules[module].has_lines ? result::read_code(part.path, module) : std::nullopt;
        if (!code) continue;
        for (const result::CodeFile& file : code->files) add(file.path, module).md5 = file.md5;
    }
    wanted.erase("");
    return wanted;
}

}  // namespace

SourceState state_of(const WantedSource& wanted, std::string_view text, Nanoseconds modified) {
    if (wanted.md5.empty())
        return wanted.built != 0 && modified > wanted.built ? SourceState::newer : SourceState::as_built;
    return md5_of(text) == wanted.md5 || md5_of(as_on_unix(text)) == wanted.md5 ? SourceState::as_built
                                                                                : SourceState::differs;
}

// Those with its name whose paths end most like it.
std::vector<std::string> SourceFinder::in_search_directories(const std::string& path) {
    if (!by_name_) {
        by_name_.emplace();
        symbols::for_each_file_below(
            search_directories_, symbols::SearchIndex::kMostEntries,
            [&](const std::string& file) { by_name_->emplace(os::base_name(file), file); });
    }
    std::vector<std::string> best;
    size_t longest = 0;
    for (auto [file, end] = by_name_->equal_range(os::base_name(path)); file != end; ++file) {
        const size_t ending = common_ending(path, file->second);
        if (ending > longest) best.clear();
        if (ending >= longest) best.push_back(file->second);
        longest = std::max(longest, ending);
    }
    return best;
}

FoundSource SourceFinder::find(const WantedSource& wanted) {
    FoundSource best;
    const auto is_it = [&](const std::string& path) {
        FoundSource found = read_source(path, wanted);
        if (found.state == SourceState::as_built || (!has_text(best) && found.state > best.state))
            best = std::move(found);
        return best.state == SourceState::as_built;
    };
    for (const auto& [from, to] : prefixes_) {
        const auto path = with_prefix(wanted.path, from, to);
        if (path && is_it(*path)) return best;
    }
    // A fresh checkout is newer than any build, which is no reason to pass over the one that was asked for.
    if (best.state == SourceState::newer || is_it(wanted.path)) return best;
    for (const std::string& path : in_search_directories(wanted.path)) {
        if (is_it(path)) break;
    }
    return best;
}

void embed_sources(const std::string& part_path, const std::vector<std::string>& search_directories,
                   const PathPrefixes& prefixes, std::vector<std::string>& warnings) {
    SourceFinder finder(search_directories, prefixes);
    const std::map<std::string, WantedSource> all = sources_of(result::read_part(part_path));
    if (all.empty())
        warnings.emplace_back("no sources were embedded, as the result has no source lines. Build with -g.");
    std::vector<result::EmbeddedSource> sources;
    std::vector<std::string> missing;
    std::vector<std::string> too_large;
    size_t room = kMostEmbeddedBytes;
    for (const auto& [path, wanted] : all) {
        // What was embedded earlier is nearer to the build, unless it is known to be wrong.
        const auto earlier = result::read_embedded_source(part_path, path);
        if (earlier && state_of(wanted, earlier->text, earlier->modified) == SourceState::as_built) continue;
        FoundSource found = finder.find(wanted);
        if (earlier && found.state != SourceState::as_built) continue;
        if (found.state == SourceState::missing) {
            missing.push_back(path);
        } else if (!has_text(found) || found.text.size() > room) {
            too_large.push_back(path);
        } else {
            room -= found.text.size();
            sources.push_back({path, found.modified, std::move(found.text)});
        }
    }
    result::write_embedded_sources(part_path, sources);

    if (!missing.empty()) {
        warnings.push_back(
            fmt::format("{} of {} source files, such as {}, were not found and are not embedded. To add "
                        "them, run: sepia finalize "
                        "--embed-sources --search-dir DIR",
                        missing.size(), all.size(), missing.front()));
    }
    if (!too_large.empty()) {
        warnings.push_back(
            fmt::format("{} of {} source files, such as {}, are not embedded: the limits are {} MiB for "
                        "one and {} MiB for all.",
                        too_large.size(), all.size(), too_large.front(), result::kLargestSourceFile >> 20,
                        kMostEmbeddedBytes >> 20));
    }
}

}  // namespace sepia::finalize
