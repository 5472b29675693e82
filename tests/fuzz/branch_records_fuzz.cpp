// The input is the rows of the three tables of branch records, over a fixed part. The first two bytes count
// the steps and the samples, which take four and three bytes each, and entries of two bytes follow.
#include "analyzer/branch_records/listed_flow.h"
#include "common/result/branch_records.h"
#include "common/result/feature_table.h"
#include "common/symbols/byte_reader.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;
using namespace sepia::result;
namespace records = sepia::analyzer::branch_records;

namespace {

constexpr uint32_t kLocations = 24;

Part fixed_part() {
    Part part{.processes = {{}}, .threads = {{}}, .modules = {{.build_id = "a"}, {.build_id = "b"}}};
    part.functions = {{0, "f", "f"}, {0, "g", "g"}, {1, "h", "h"}};
    for (uint32_t id = 0; id < kLocations; ++id)
        part.locations.push_back({id / 20, id == 0 ? UINT64_MAX : id, id / 10});
    return part;
}

// Every fourth instruction branches back, and every ninth jumps through a table.
analyzer::Listing fixed_listing() {
    analyzer::Listing listing{.key = {"a"}, .loops = {{.head = 1}, {.outer = 0, .head = 5}}};
    for (uint32_t id = 0; id < 20; ++id) {
        analyzer::Instruction instruction{
            .address = id, .bytes = "\xff\xe0", .loop = id > 4 && id < 9 ? 1U : 0U};
        if (id % 9 == 8) instruction.flow = arch::Flow::jump;
        if (id % 4 == 3) {
            instruction.flow = arch::Flow::branch;
            instruction.target = id - 2;
        }
        listing.instructions.push_back(instruction);
    }
    return listing;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    symbols::ByteReader in(fuzz::as_text(data, size));
    const auto byte = [&in] { return in.read<uint8_t>(); };
    std::vector<BranchStep> steps(byte() % 32);
    std::vector<BranchSample> samples(byte() % 8);
    std::vector<BranchEntry> entries;
    uint64_t claimed = 0;
    for (BranchStep& step : steps) step = {byte(), byte(), static_cast<BranchOutcome>(byte()), byte()};
    for (BranchSample& sample : samples) {
        sample = {.thread = byte() / 128U, .leaf = byte(), .entries = byte()};
        claimed += sample.entries;
    }
    while (!in.empty()) entries.push_back({byte(), static_cast<uint16_t>(byte() * 257)});
    Part part = fixed_part();
    replace_rows<BranchStep>(steps, part);
    replace_rows<BranchSample>(samples, part);
    replace_rows<BranchEntry>(entries, part);

    records::Sums sums;
    try {
        sums = records::add_up(analyzer::Parts("fuzzed", std::vector{part}), {});
    } catch (const Error&) {
        return 0;
    }
    uint64_t counted = sums.hidden;
    for (const records::Branch& branch : sums.branches) counted += branch.count;
    fuzz::require(steps.empty() || counted == claimed, "each record counts once");
    for (const records::Block& block : sums.blocks)
        fuzz::require(block.count <= sums.branches[block.branch].count, "a block ends with a record");
    for (const records::Path& path : sums.paths)
        fuzz::require(path.weight >= static_cast<double>(path.count) && path.weight < 1e9,
                      "a path's weight is sound");
    static const analyzer::Listing kListing = fixed_listing();
    for (const records::InstructionFlow& flow : records::flow_in(sums, kListing).instructions)
        fuzz::require(flow.exits <= flow.executions && flow.exits <= flow.taken,
                      "no share is above the whole");
    return 0;
}
