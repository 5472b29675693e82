// `export sql`: a script for the sqlite3 shell that makes plain tables, with one row a sample.
#pragma once

#include "analyzer/query/profile.h"
#include "analyzer/render/output.h"

namespace sepia::analyzer {

// Of every event, unless `selection` names one.
Query sql_query(Query selection);

// Reads the samples that `profile` selected once more, one by one.
void write_sql(const Parts& parts, const Profile& profile, Output& output);

}  // namespace sepia::analyzer
