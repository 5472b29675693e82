// Writes the result of a RingJob, for the tests of the programs and for benchmarks.
// Usage: make_mpi_job DIRECTORY RANKS STEPS RANKS_ON_HOST
#include <filesystem>
#include <iostream>

#include "common/result/part_writer.h"
#include "common/result/ranks.h"
#include "tests/made_results/made_job.h"

int main(int argc, char** argv) {
    using namespace sepia;
    try {
        if (argc != 5) throw Error("usage: make_mpi_job DIRECTORY RANKS STEPS RANKS_ON_HOST");
        const std::string directory = argv[1];
        std::filesystem::create_directories(directory);
        const test::RingJob job{.ranks = static_cast<uint32_t>(std::stoul(argv[2])),
                                .steps = std::stoull(argv[3]),
                                .ranks_on_host = static_cast<uint32_t>(std::stoul(argv[4])),
                                .offset = 700 * kMicrosecond};
        job.make([&directory](const result::Part& part) {
            result::write_part(directory + "/" + result::rank_part_name(part.run.rank.value_or(0)), part);
        });
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << "\n";
        return 1;
    }
}
