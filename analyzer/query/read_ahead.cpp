#include "analyzer/query/read_ahead.h"

#include <algorithm>
#include <thread>

namespace sepia::analyzer {
namespace {

constexpr size_t kPartsInBatch = 32;
constexpr size_t kMostLanes = 4;  // More would only wait for the thread that adds up.
constexpr uint64_t kMostRowsInBatch = 250'000;

uint64_t rows_held(const result::Part& part) {
    return part.source_frames.size() + part.locations.size() + part.stacks.size() + part.spans.size() +
           part.functions.size();
}

// False for damage.
bool decode_samples(DecodedPart& decoded) {
    std::vector<result::Sample>& all = decoded.samples.emplace();
    all.reserve(result::count_samples(decoded.part));
    try {
        result::for_each_sample_chunk(decoded.part, [&all](std::span<const result::Sample> samples) {
            all.insert(all.end(), samples.begin(), samples.end());
        });
    } catch (const Error&) {
        return false;
    }
    return true;
}

std::vector<std::optional<DecodedPart>> read_batch(result::SmallPartReader& reader,
                                                   std::span<const std::string> paths) {
    std::vector<std::optional<DecodedPart>> batch(paths.size());
    uint64_t rows = 0;
    uint64_t samples = 0;
    for (size_t index = 0; index < paths.size() && rows < kMostRowsInBatch; ++index) {
        std::optional<result::Part> part = reader.read(paths[index]);
        if (!part) continue;
        rows += rows_held(*part);
        samples += result::count_samples(*part);
        batch[index] = DecodedPart{std::move(*part)};
        if (samples <= kMostRowsInBatch && !decode_samples(*batch[index])) batch[index].reset();
    }
    return batch;
}

}  // namespace

ReadAhead::ReadAhead(std::span<const std::string> paths) : unstarted_(paths) {
    const size_t most = std::clamp<size_t>(std::thread::hardware_concurrency(), 1, kMostLanes);
    while (lanes_.size() < most && !unstarted_.empty()) start(lanes_.emplace_back());
}

void ReadAhead::start(Lane& lane) {
    if (unstarted_.empty()) return;
    const auto paths = unstarted_.first(std::min(kPartsInBatch, unstarted_.size()));
    unstarted_ = unstarted_.subspan(paths.size());
    // A few parts are not worth a thread. Where none can be had, the work is deferred too.
    const std::launch policy =
        paths.size() < kPartsInBatch ? std::launch::deferred : std::launch::async | std::launch::deferred;
    lane.batch = std::async(policy, read_batch, std::ref(lane.reader), paths);
}

DecodedPart* ReadAhead::next() {
    if (taken_ % kPartsInBatch == 0) {
        Lane& lane = lanes_[taken_ / kPartsInBatch % lanes_.size()];
        current_ = lane.batch.get();
        start(lane);
    }
    std::optional<DecodedPart>& decoded = current_[taken_++ % kPartsInBatch];
    return decoded ? &*decoded : nullptr;
}

}  // namespace sepia::analyzer
