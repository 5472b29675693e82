// A job that is made by hand, and its `report mpi` as JSON.
#pragma once

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "features/mpi/report/mpi_reports.h"
#include "tests/made_results/made_job.h"

namespace sepia::test {

using nlohmann::json;

// From the end of MPI_Init.
constexpr Nanoseconds ms(double milliseconds) {
    return kInitialized + static_cast<Nanoseconds>(milliseconds * 1e6);
}

inline Message with(Step step, int32_t peer, int32_t tag = 0, uint64_t request = 0, uint64_t bytes = 8) {
    return {step, 0, peer, tag, bytes, 0, request};
}

inline Message all_of(uint32_t communicator = 0, int32_t root = traced::kNoRank) {
    return {Step::collective, communicator, root};
}

inline json mpi_report(const analyzer::Parts& parts, const analyzer::Query& query = {}) {
    return json::parse(analyzer::rendered(features::mpi_reports().reports.front().make, parts,
                                          {query, analyzer::Format::json}));
}

struct MadeJob : std::deque<MadeRank> {
    explicit MadeJob(uint32_t ranks) {
        for (uint32_t rank = 0; rank < ranks; ++rank) emplace_back(rank, ranks);
    }

    // Each one's MPI_Finalize returns at once.
    MadeJob& finalize() {
        for (MadeRank& rank : *this) rank.call("MPI_Finalize", rank.now);
        return *this;
    }

    analyzer::Parts parts() {
        std::vector<result::Part> parts;
        for (MadeRank& rank : *this) parts.push_back(rank.finish());
        return {"job", std::move(parts)};
    }

    json report() { return mpi_report(finalize().parts()); }
};

// "late sender 1<0 300": rank 1 waited 300 ms for rank 0. Sorted.
inline std::vector<std::string> waits_of(const json& report) {
    std::vector<std::string> waits;
    for (const json& row : report["wait_states"]) {
        waits.push_back(row["kind"].get<std::string>() + " " + row["rank"].dump() + "<" +
                        row["caused_by_rank"].dump() + " " +
                        std::to_string(std::lround(1e3 * row["seconds"].get<double>())));
    }
    std::ranges::sort(waits);
    return waits;
}

using Words = std::vector<std::string>;

}  // namespace sepia::test
