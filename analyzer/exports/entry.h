// An export as an entry of a table. `sepia export` and its help read these.
#pragma once

#include "analyzer/query/profile.h"
#include "analyzer/render/output.h"
#include "analyzer/reports/counter_track.h"
#include "common/options/configurable.h"

namespace sepia::analyzer {

using ExportWriter = Configurable<void(const Parts&, const Profile&, Output&)>;

struct ExportEntry {
    const char* name;
    const char* purpose;
    ExportWriter write;
    Query (*query)(Query selection) = nullptr;  // Adds the keys that `write` needs, if it needs any.
    bool is_binary = false;                     // It needs a file or a pipe.
    // In place of `write`, for a format that also has room for the reports' counter tracks.
    void (*write_timeline)(const Parts&, const Profile&, const std::vector<CounterTrack>&, Output&) = nullptr;
};

}  // namespace sepia::analyzer
