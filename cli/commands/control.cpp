// sepia control pause|resume|mark|stop|status
#include "collector/session/control.h"

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/result/directory.h"
#include "common/text/split.h"

namespace sepia::cli {
namespace {

// In the order of ControlAction.
std::vector<std::string> control_actions() {
    return {"pause", "resume", "mark", "stop", "status"};
}

Help control_help() {
    return {"sepia control", "pause|resume|mark [NAME]|stop|status [options]",
            "Steers a running collection from another terminal. Only its owner, or root, may.\n"
            "stop ends the collection and leaves its target running.",
            "  sepia control resume\n"
            "  sepia control mark 'load test begins' -r r003hs"};
}

struct ControlChoices {
    std::string result;

    void declare(Options& options) {
        options.text("result,r", Placeholder::directory(),
                     "The collection's result directory. Default: the newest one here.", result);
    }
};

int run_control(const Operands& given, const ControlChoices& choices) {
    const std::string& result = choices.result;
    if (given.words.empty())
        throw Error("which command? Name one of: " + text::join(control_actions(), ", "));

    collector::ControlRequest request;
    request.action = static_cast<collector::ControlAction>(
        choose("control command", given.words.front(), control_actions()));
    const Arguments& operands = given.at_most(request.action == collector::ControlAction::mark ? 2 : 1);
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

}  // namespace

Command control_command() {
    return {"control", "Pause, resume, mark or stop a running collection", control_help(), run_control,
            plain_words(control_actions())};
}

}  // namespace sepia::cli
