// sepia control pause|resume|mark|stop|status
#include "collector/session/control.h"

#include <fmt/format.h>

#include "cli/commands.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/result/directory.h"

namespace sepia::cli {

int run_control(const Arguments& arguments) {
    std::string result;
    Options options({"sepia control", "pause|resume|mark [NAME]|stop|status [options]",
                     "Steers a running collection from another terminal. Only its owner, or root, may.\n"
                     "stop ends the collection and leaves its target running.",
                     "  sepia control resume\n"
                     "  sepia control mark 'load test begins' -r r003hs"});
    options.text("result,r", "DIR", "The collection's result directory. Default: the newest one here.",
                 result);
    if (!options.parse(arguments)) return 0;
    if (options.operands().empty())
        throw Error("which command? Name one of: pause, resume, mark, stop, status");

    collector::ControlRequest request;
    request.action = static_cast<collector::ControlAction>(
        choose("control command", options.operands().front(), {"pause", "resume", "mark", "stop", "status"}));
    const Arguments& operands = options.operands(request.action == collector::ControlAction::mark ? 2 : 1);
    if (operands.size() == 2) request.mark_name = operands[1];
    if (request.mark_name.size() > collector::kLongestMarkName) {
        throw Error(fmt::format("a mark's name may have at most {} bytes", collector::kLongestMarkName));
    }

    std::string directory = result;
    if (!os::is_directory(directory)) {
        try {
            directory = os::directory_name(result::find_parts(result).front());
        } catch (const Error& error) {
            throw Error(fmt::format("no collection is running: {}", error.what()));
        }
    }
    fmt::print("{}: {}\n", directory, collector::send_control(directory, request));
    return 0;
}

}  // namespace sepia::cli
