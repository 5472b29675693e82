#include "common/result/part.h"

#include <algorithm>

#include "common/result/chunk.h"
#include "common/result/schema.h"

namespace sepia::result {

Error damaged_part(const std::string& path, const std::string& how) {
    return Error(path + " is damaged (" + how + "). Copy it again from where it came, or collect again.");
}

void for_each_sample_chunk(const Part& part, const std::function<void(std::span<const Sample>)>& visit) {
    const auto is_sound = [&](const Sample& sample) {
        return sample.thread < part.threads.size() && sample.event < part.events.size() &&
               sample.leaf < part.locations.size() && sample.labels < part.labels.size() &&
               is_stack_id(sample.callers, part.stacks.size());
    };
    for (const Chunk& chunk : part.sample_chunks) {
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
