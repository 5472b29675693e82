// Gives numbers to the names of files and sockets.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "collector/records/wait_records.h"

namespace sepia::collector {

class TargetNames {
public:
    // A name that is new is added to `names`.
    TargetId id_of(const std::string& name, std::vector<std::string>& names) {
        if (name.empty()) return kNoTarget;
        const bool fits = ids_.size() < kMostNames || ids_.contains(name);
        const auto [entry, is_new] = ids_.try_emplace(fits ? name : "[too many names]", ids_.size() + 1);
        if (is_new) names.push_back(entry->first);
        return entry->second;
    }

private:
    // A server has a new one for each connection.
    static constexpr size_t kMostNames = 50'000;

    std::unordered_map<std::string, TargetId> ids_;
};

}  // namespace sepia::collector
