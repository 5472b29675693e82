#include "features/terminal/live/top.h"

#include <fmt/format.h>

#include <exception>

#include "analyzer/render/characters.h"
#include "common/os/files.h"
#include "features/terminal/live/command_output.h"
#include "features/terminal/live/watch.h"
#include "features/terminal/screen_loop.h"

namespace sepia::terminal {
namespace {

void tell(const std::string& text) {
    os::write_all(STDERR_FILENO, fmt::format("sepia: {}\n", printable(text)));
}

}  // namespace

int top(TopSettings settings) {
    CollectorProcess collector(settings.collect);
    CommandOutput output(collector.take_output());
    Browser browser("sepia top", std::move(settings.sources), std::move(settings.first), settings.order);
    std::function<std::vector<std::string>()> output_lines;
    if (settings.has_command) {
        output_lines = [&output] {
            std::vector<std::string> lines;
            for (const std::string& line : output.lines())
                lines.push_back(line.starts_with(' ') ? ' ' + line : line);
            return lines;
        };
    }
    Watch watch(browser, settings.window, settings.destination, output_lines);

    const auto update = [&] {
        const bool was_running = !collector.exit_status();
        while (auto part = collector.next_part()) watch.add(std::move(*part));
        if (const auto status = collector.exit_status(); status && was_running)
            watch.end(settings.has_command ? fmt::format("ended with status {}", *status) : "ended");
        watch.update();
    };
    int signal = 0;
    std::exception_ptr failure;
    try {
        Terminal terminal(settings.keyboard);
        collector.start();
        signal = run_screen(terminal, browser,
                            {[&] {
                                 return std::vector{collector.descriptor(), watch.descriptor()};
                             },
                             update});
    } catch (const Error&) {
        failure = std::current_exception();
    }

    const bool has_ended = collector.stop();
    output.finish();
    for (const std::string& line : output.lines()) os::write_all(STDOUT_FILENO, line + "\n");
    if (!has_ended && settings.has_command) tell("the command was sent SIGTERM, and may still be running.");
    for (const std::string& outcome : watch.finish_saving()) tell(outcome);
    if (failure) std::rethrow_exception(failure);
    return leave(browser, signal, collector.exit_status().value_or(0));
}

}  // namespace sepia::terminal
