// The commands of `sepia`, one file each.
#pragma once

#include <vector>

#include "cli/parsing/command.h"

namespace sepia::cli {

Command collect_command();
Command control_command();
Command doctor_command();
Command report_command();
Command view_command();
Command top_command();
Command diff_command();
Command export_command();
Command import_command();
Command events_command();
Command finalize_command();

// In the order that help lists them.
inline std::vector<Command> commands() {
    return {collect_command(), control_command(), doctor_command(),  report_command(),
            view_command(),    top_command(),     diff_command(),    export_command(),
            import_command(),  events_command(),  finalize_command()};
}

}  // namespace sepia::cli
