// The parts that the ranks of an MPI job write, one each, into one result.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/result/directory.h"
#include "common/result/rows.h"

namespace sepia::result {

// Such as result-rank00003.db.
std::string rank_part_name(uint32_t rank);

// For a file name or a path. Nothing unless it is a rank's.
std::optional<uint32_t> rank_of_part(const std::string& path);

// Some ranks, written as "0,4-7".
class RankSet {
public:
    // An empty text is every rank. Throws Error.
    explicit RankSet(std::string_view typed);

    bool holds(uint32_t rank) const;

private:
    std::vector<std::pair<uint32_t, uint32_t>> ranges_;
};

// Throws Error where the directory holds anything but the parts of other ranks of the job that `run` is of.
void require_same_job(const std::string& directory, const Run& run);

// Likewise, and makes the directory if no other rank has.
NewDirectory join_directory(const std::string& requested, const Run& run);

}  // namespace sepia::result
