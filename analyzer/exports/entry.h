// An export as an entry of a table. `sepia export` and its help read these.
#pragma once

#include "analyzer/query/profile.h"
#include "analyzer/render/output.h"
#include "analyzer/reports/entry.h"
#include "common/options/configurable.h"

namespace sepia::analyzer {

using ExportWriter = Configurable<void(const Parts&, const Profile&, Output&)>;

struct ExportEntry {
    const char* name;
    const char* purpose;
    ExportWriter write;
    Query (*query)(Query selection) = nullptr;  // Adds the keys that `write` needs, if it needs any.
    bool is_binary = false;                     // It needs a file or a pipe.
    // In place of `write`, for a format that also has room for what the reports put on a timeline. It says
    // what it left out.
    Notes (*write_timeline)(const Parts&, const Profile&, const std::vector<ReportEntry>&, Output&) = nullptr;
    // In place of `write`, for a format that is a directory of files. It returns what to tell the user.
    Notes (*write_directory)(const Parts&, const Query&, const std::string& directory) = nullptr;
    bool may_refuse = false;  // So the file of -o is replaced only once `write` has returned.
};

}  // namespace sepia::analyzer
