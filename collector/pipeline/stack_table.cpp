#include "collector/pipeline/stack_table.h"

namespace sepia::collector {

result::LocationId StackTable::add_location(const SharedModule& module, uint64_t offset) {
    const uint64_t address = module->stored_address(offset);  // First, as it may find a problem.
    if (!module->source_id) {
        module->source_id = static_cast<finalize::Namer::SourceId>(sources_.size());
        sources_.push_back(module);
        output_.sources.push_back(module->source());
    }
    output_.locations.push_back({*module->source_id, address});
    return next_location_++;
}

void StackTable::forget_locations(finalize::Namer::SourceId source) {
    if (source >= sources_.size()) return;  // It was of the part before.
    if (const SharedModule module = sources_[source].lock()) module->locations.clear();
}

void StackTable::start_afresh() {
    for (const auto& source : std::exchange(sources_, {})) {
        if (const SharedModule module = source.lock()) {
            module->source_id.reset();
            module->locations = {};
        }
    }
    stacks_.clear();
    next_location_ = 0;
    next_stack_ = result::kStackRoots;
}

}  // namespace sepia::collector
