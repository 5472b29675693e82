// The ELF files in and below the directories of --search-dir, by build id and by name.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace sepia::symbols {

// Nearer files come first. Links to directories, below the top, are not followed. False if it met a limit.
bool for_each_file_below(const std::vector<std::string>& directories, size_t most_entries,
                         const std::function<void(const std::string&)>& visit);

class SearchIndex {
public:
    static constexpr int kDeepest = 32;
    static constexpr size_t kMostEntries = 200'000;

    explicit SearchIndex(const std::vector<std::string>& directories, size_t most_entries = kMostEntries);

    // The paths of those with this build id, then of those with this name. Either may be empty.
    std::vector<std::string> find(const std::string& build_id, const std::string& name) const;

    bool reached_a_limit() const { return reached_a_limit_; }

private:
    void add_file(const std::string& path);

    std::multimap<std::string, std::string> by_build_id_;
    std::multimap<std::string, std::string> by_name_;
    bool reached_a_limit_ = false;
};

}  // namespace sepia::symbols
