// Picks the command, and turns a failure into one message and an exit status.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <new>

#include "analyzer/render/characters.h"
#include "cli/commands/commands.h"
#include "cli/manual/manual.h"
#include "cli/vtune/vtune.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::cli {
namespace {

std::string usage() {
    return "Usage: sepia COMMAND [options]\n\nSepia is a CPU profiler for x86-64 Linux.\n\nCommands:" +
           listed(words_of(commands()), 10) +
           "\n\nExamples:\n"
           "  collect hotspots -- ./app          Profile ./app ('collect' is short for 'sepia collect')\n"
           "  sepia report hotspots              Its hottest functions\n"
           "  sepia report top-down              Its call tree\n"
           "  sepia -collect hotspots ./app      VTune's command line works too; see 'sepia -help'\n"
           "\nSee 'sepia COMMAND --help' for a command's options, and 'sepia --version' for the version.\n";
}

int dispatch(const std::string& program, Arguments arguments) {
    if (!arguments.empty() && arguments.front() == "--version") {
        fmt::print("sepia {}\n", SEPIA_VERSION);
        return 0;
    }
    if (!arguments.empty() && arguments.front() == "--man-page") {
        fmt::print("{}", man_page(os::base_name(program), commands()));
        return 0;
    }
    if (!arguments.empty() && arguments.front() == "--complete") {
        fmt::print("{}", complete({arguments.begin() + 1, arguments.end()}, commands()));
        return 0;
    }
    if (os::base_name(program) == "collect") arguments.insert(arguments.begin(), "collect");
    if (arguments.empty()) {
        os::write_all(STDERR_FILENO, usage());
        return kExitFailure;
    }
    if (arguments.front() == "help" && arguments.size() > 1) arguments = {arguments[1], "--help"};
    if (arguments.front() == "--help" || arguments.front() == "-h" || arguments.front() == "help") {
        fmt::print("{}", usage());
        return 0;
    }

    if (arguments.front().starts_with('-')) return vtune::run(arguments);

    const std::vector<Command> all = commands();
    const Command& command = all[choose("command", arguments.front(), texts_of(words_of(all)))];
    return command({arguments.begin() + 1, arguments.end()});
}

// Or the first file that we open would get what is written to them. A launched command finds them closed
// again.
void fill_closed_streams() {
    int descriptor = 0;
    do {
        descriptor = ::open("/dev/null", O_RDWR | O_CLOEXEC);
    } while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    ::close(descriptor);
}

int fail(std::string_view message, int status) {
    // It may quote a name from a result.
    std::string lines = "sepia: ";
    for (const std::string_view line : text::split(message, '\n')) lines += analyzer::printable(line) + "\n";
    os::write_all(STDERR_FILENO, lines);
    return status;
}

}  // namespace
}  // namespace sepia::cli

int main(int argc, char** argv) {
    using namespace sepia;
    cli::fill_closed_streams();
    try {
        return cli::dispatch(argv[0], {argv + 1, argv + argc});
    } catch (const Error& error) {
        return cli::fail(error.what(), error.exit_status());
    } catch (const std::bad_alloc&) {
        return cli::fail("out of memory", kExitFailure);
    } catch (const std::exception& error) {
        return cli::fail(error.what(), kExitFailure);
    }
}
