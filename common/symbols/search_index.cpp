#include "common/symbols/search_index.h"

#include <sys/stat.h>

#include <cstring>
#include <deque>

#include "common/elf/elf_file.h"
#include "common/os/error.h"
#include "common/os/files.h"

namespace sepia::symbols {

bool for_each_file_below(const std::vector<std::string>& directories, size_t most_entries,
                         const std::function<void(const std::string&)>& visit) {
    bool is_whole = true;
    std::deque<std::pair<std::string, int>> waiting;
    for (const std::string& directory : directories) waiting.emplace_back(directory, 0);
    for (size_t entries = 0; !waiting.empty(); waiting.pop_front()) {
        const auto& [directory, depth] = waiting.front();
        const std::string prefix = directory.ends_with('/') ? directory : directory + "/";
        for (const std::string& name : os::list_directory(directory)) {
            if (++entries > most_entries) return false;
            struct stat status {};
            if (name == ".git" || ::lstat((prefix + name).c_str(), &status) != 0) continue;
            if (!S_ISDIR(status.st_mode)) {
                visit(prefix + name);
            } else if (depth < SearchIndex::kDeepest) {
                waiting.emplace_back(prefix + name, depth + 1);
            } else {
                is_whole = false;
            }
        }
    }
    return is_whole;
}

SearchIndex::SearchIndex(const std::vector<std::string>& directories, size_t most_entries) {
    reached_a_limit_ =
        !for_each_file_below(directories, most_entries, [this](const std::string& path) { add_file(path); });
}

void SearchIndex::add_file(const std::string& path) {
    // Build trees are full of these, and none describes a whole program.
    if (path.ends_with(".o") || path.ends_with(".dwo")) return;
    const elf::SharedImage image = elf::open_image(path);
    std::byte magic[SELFMAG];
    if (!image || !image->read(FileOffset{0}, magic) || std::memcmp(magic, ELFMAG, SELFMAG) != 0) return;
    try {
        const elf::ElfFile file(image);
        if (!file.build_id().empty()) by_build_id_.emplace(file.build_id(), path);
        by_name_.emplace(os::base_name(path), path);
    } catch (const Error&) {
        // It is damaged, or for another kind of machine.
    }
}

std::vector<std::string> SearchIndex::find(const std::string& build_id, const std::string& name) const {
    std::vector<std::string> paths;
    for (auto [next, end] : {by_build_id_.equal_range(build_id), by_name_.equal_range(name)}) {
        for (; next != end; ++next) paths.push_back(next->second);
    }
    return paths;
}

}  // namespace sepia::symbols
