#include "analyzer/branch_records/stored_records.h"

#include <algorithm>

#include "common/result/chunk.h"
#include "common/result/limits.h"

namespace sepia::analyzer::branch_records {
namespace {

using result::BranchEntry;
using result::BranchSample;

// The records of one tight loop take next to no room.
constexpr uint64_t kEntriesForEachAllowedSample = 4;

template <class Row>
std::span<const result::Chunk> chunks_of(const result::Part& part) {
    const auto found = part.feature_chunks.find(std::string_view(result::Schema<Row>::kChunkKind));
    return found == part.feature_chunks.end() ? std::span<const result::Chunk>() : found->second;
}

void check_sizes(std::span<const result::Chunk> chunks, uint64_t most_rows) {
    uint64_t rows = 0;
    for (const result::Chunk& chunk : chunks) {
        if (chunk.rows == 0 || chunk.rows > result::kMostChunkRows)
            throw Error("a chunk is missing or too large");
        rows += chunk.rows;
    }
    if (rows > most_rows) throw Error("it claims more rows than a file of its size can hold");
}

class EntryQueue {
public:
    EntryQueue(std::span<const result::Chunk> chunks, size_t steps) : chunks_(chunks), steps_(steps) {}

    // They hold until the next call.
    std::span<const BranchEntry> take(size_t count) {
        while (entries_.size() - next_ < count) refill();
        next_ += count;
        return std::span(entries_).subspan(next_ - count, count);
    }

private:
    void refill() {
        if (chunks_.empty()) throw Error("a sample's entries are missing");
        entries_.erase(entries_.begin(), entries_.begin() + static_cast<ptrdiff_t>(next_));
        next_ = 0;
        result::decode_chunk(chunks_.front().bytes, chunks_.front().rows, entries_);
        chunks_ = chunks_.subspan(1);
        if (std::ranges::any_of(entries_, [this](BranchEntry entry) { return entry.step >= steps_; }))
            throw Error("an entry refers to nothing");
    }

    std::span<const result::Chunk> chunks_;
    size_t steps_;
    std::vector<BranchEntry> entries_;
    size_t next_ = 0;
};

}  // namespace

bool has_records(const Parts& parts) {
    bool found = false;
    parts.for_each([&found](const result::Part& part) { found |= !chunks_of<BranchSample>(part).empty(); });
    return found;
}

void for_each_record(const result::Part& part, size_t steps, const RecordVisitor& visit) {
    try {
        const uint64_t most_samples = result::most_samples_in(part.file_size);
        check_sizes(chunks_of<BranchSample>(part), most_samples);
        check_sizes(chunks_of<BranchEntry>(part), most_samples * kEntriesForEachAllowedSample);
        EntryQueue entries(chunks_of<BranchEntry>(part), steps);
        for (const result::Chunk& chunk : chunks_of<BranchSample>(part)) {
            result::visit_chunk<BranchSample>(
                chunk.bytes, chunk.rows, [&](std::span<const BranchSample> rows) {
                    for (const BranchSample& sample : rows) {
                        if (!result::Schema<BranchSample>::is_sound(sample, part))
                            throw Error("a sample refers to nothing");
                        visit(sample, entries.take(sample.entries));
                    }
                });
        }
    } catch (const Error& error) {
        throw result::damaged_part(part.path, std::string("in its branch records, ") + error.what());
    }
}

}  // namespace sepia::analyzer::branch_records
