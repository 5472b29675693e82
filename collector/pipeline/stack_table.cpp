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
    if (const SharedModule module = sources_.at(source).lock()) module->locations.clear();
}

}  // namespace sepia::collector
