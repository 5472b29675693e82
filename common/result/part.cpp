#include "common/result/part.h"

#include <algorithm>

#include "common/result/chunk.h"
#include "common/result/sample_chunks.h"
#include "common/result/schema.h"

namespace sepia::result {

Error damaged_part(const std::string& path, const std::string& how) {
    return Error(path + " is damaged (" + how + "). Copy it again from where it came, or collect again.");
}

void visit_samples(const Part& part, const Chunk& chunk,
                   const std::function<void(std::span<const Sample>)>& visit) {
    const auto is_sound = [threads = part.threads.size(), events = part.events.size(),
                           locations = part.locations.size(), labels = part.labels.size(),
                           stacks = part.stacks.size()](const Sample& sample) {
        return sample.thread < threads && sample.event < events && sample.leaf < locations &&
               sample.labels < labels && is_stack_id(sample.callers, stacks);
    };
    bool in_visitor = false;
    try {
        visit_chunk<Sample>(chunk.bytes, chunk.rows, [&](std::span<const Sample> samples) {
            if (!std::all_of(samples.begin(), samples.end(), is_sound))
                throw Error("a sample refers to nothing");
            in_visitor = true;
            visit(samples);
            in_visitor = false;
        });
    } catch (const Error& error) {
        if (in_visitor) throw;
        throw damaged_part(part.path, error.what());
    }
}

void for_each_sample_chunk(const Part& part, const std::function<void(std::span<const Sample>)>& visit) {
    for (const Chunk& chunk : part.sample_chunks) visit_samples(part, chunk, visit);
}

ChunkTimes times_of(const Part& part, const Chunk& chunk) {
    try {
        const ChunkDecoder decoder(chunk.bytes, chunk.rows, "time_us");
        std::vector<uint64_t> times(chunk.rows);
        decoder.column("time_us").read(times);
        ChunkTimes found;
        for (const uint64_t time : times)
            found = {std::min(found.earliest, time), std::max(found.latest, time)};
        return found;
    } catch (const Error& error) {
        throw damaged_part(part.path, error.what());
    }
}

uint64_t count_samples(const Part& part) {
    uint64_t count = 0;
    for (const Chunk& chunk : part.sample_chunks) count += chunk.rows;
    return count;
}

void add_samples(Part& part, std::span<const Sample> samples) {
    while (!samples.empty()) {
        const auto taken = samples.first(std::min(samples.size(), kMostChunkRows / 2));
        part.sample_chunks.push_back({taken.size(), encode_chunk(taken)});
        samples = samples.subspan(taken.size());
    }
}

std::vector<StackRoot> stack_roots(const Part& part) {
    std::vector<StackRoot> roots(part.stacks.size());
    for (StackId id = 0; id < roots.size(); ++id) {
        roots[id] = id < kStackRoots ? static_cast<StackRoot>(id) : roots[part.stacks[id].caller];
    }
    return roots;
}

}  // namespace sepia::result
