// --region: finds the named functions in each mapped file, and tells whether a stack passes through one.
#pragma once

#include <span>

#include "collector/regions/region_name.h"
#include "collector/stacks/call_stack.h"
#include "collector/tracking/address_space.h"
#include "common/text/note.h"

namespace sepia::collector {

// Belongs to the resolving thread.
class RegionFilter {
public:
    RegionFilter(const std::vector<std::string>& names, std::vector<std::string> search_directories,
                 const ScriptPlaces& scripts);

    bool is_active() const { return !regions_.empty(); }

    // Reads its symbols, unless that was done before.
    void study(CodeModule& module);

    // The timer backend reports no mappings of a process that it never samples, so this is read in any case.
    void study_program(const std::string& path);

    bool holds_any(AddressSpace& code, std::span<const RuntimeAddress> frames,
                   std::span<const ScriptFrame> scripts);

    // At the end: a note for each function that was found but not seen everywhere that it ran, and a failure
    // for each that was never found.
    void conclude(Notes& notes) const;

private:
    struct Region {
        RegionName name;
        std::vector<finalize::CodeSource> found_in;  // The first few files.
        bool was_sampled = false;
        bool is_in_script = false;
    };

    bool is_in_region(ScriptPlaceId id);
    std::string explain_absence(const RegionName& name) const;

    std::vector<Region> regions_;
    std::vector<std::string> search_directories_;
    const ScriptPlaces& scripts_;
    FlatMap<uint8_t> script_verdicts_;  // By place.
    size_t files_studied_ = 0;
    std::vector<finalize::CodeSource> studied_;  // The first few files, while a function is still not found.
};

}  // namespace sepia::collector
