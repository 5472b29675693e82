// Finds out what a trace of OpenCL lacks, and puts that in notes.
#pragma once

#include <set>
#include <string>
#include <utility>

#include "collector/records/records.h"

namespace sepia::collector::gpu {

class Untraced {
public:
    // It is in each note, so that the report can tell them from the result's others.
    static constexpr std::string_view kMark = "OpenCL";

    void see_file(const std::string& path);
    void see_layer() { has_layer_ = true; }
    void see_bare_call() { ++bare_calls_; }
    void see_extension(const std::string& function);
    void see_notice(const ShimRecord& record);
    void see_end(uint64_t lost_calls);

    Notes take_notes() { return std::exchange(notes_, {}); }

private:
    bool has_layer_ = false;
    bool is_explained_ = false;  // A note says why there may be no layer.
    std::string loader_;
    std::set<std::string_view> other_runtimes_;
    std::set<std::string> extensions_;
    uint64_t bare_calls_ = 0;
    Notes notes_;
};

}  // namespace sepia::collector::gpu
