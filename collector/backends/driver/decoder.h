// Turns the driver's records into the collector's.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "collector/records/records.h"
#include "driver/sepia_abi.h"

namespace sepia::collector::driver {

class Decoder {
public:
    // `plan_index` gives each of the driver's events its number in the plan.
    Decoder(std::vector<uint16_t> plan_index, bool with_stacks)
        : plan_index_(std::move(plan_index)), with_stacks_(with_stacks) {}

    // Decodes whole records from an aligned piece of a ring, up to the first one after the batch's horizon.
    // Returns the bytes that it used. Throws Error where they are not records.
    size_t decode(std::span<const std::byte> bytes, uint32_t cpu, RecordBatch& batch);

private:
    void decode_other(const sepia_record& record, RecordBatch& batch);
    void add_parts(const sepia_sample& sample, SampleRecord& into, RecordBatch& batch);

    std::vector<uint16_t> plan_index_;
    bool with_stacks_;
    Nanoseconds last_throttle_ = 0;
    std::set<std::string> detached_;  // Programs that already have their note.
};

}  // namespace sepia::collector::driver
