// The commands of `sepia`, one file each. A command returns its exit status, or throws Error.
#pragma once

#include "cli/options.h"

namespace sepia::cli {

int run_collect(const Arguments& arguments);
int run_control(const Arguments& arguments);
int run_doctor(const Arguments& arguments);
int run_report(const Arguments& arguments);
int run_diff(const Arguments& arguments);
int run_export(const Arguments& arguments);
int run_import(const Arguments& arguments);
int run_events(const Arguments& arguments);
int run_finalize(const Arguments& arguments);

}  // namespace sepia::cli
