// Times each report on a large result, beside merely reading and decoding that result.
// Usage: report_bench [SAMPLES [STACKS [FILE]]]. With FILE, it only writes the result there.
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/finalize/totals.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/result/part_writer.h"
#include "common/text/split.h"
#include "tests/bench/report/large_result.h"
#include "tests/support/paths.h"

namespace sepia::bench {
namespace {

constexpr const char* kCommands[] = {
    "report hotspots",
    "report hotspots --filter stack=*step7",
    "report hotspots --group-by source-line",
    "report hotspots --group-by thread,function",
    "report summary",
    "report callstacks",
    "report top-down",
    "report bottom-up",
    "export folded",
};

struct Cost {
    double cpu_seconds = 0;
    long mebibytes = 0;
};

// In a process of its own, so that peak memory is the work's alone.
Cost measure(const std::function<void()>& work) {
    std::fflush(stdout);
    const pid_t child = ::fork();
    if (child == 0) {
        work();
        ::_exit(0);
    }
    int status = 0;
    rusage usage{};
    if (::wait4(child, &status, 0, &usage) != child || status != 0) throw Error("the measured work failed");
    const auto seconds = [](timeval time) { return time.tv_sec + time.tv_usec / 1e6; };
    return {seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss / 1024};
}

void become_sepia(std::string_view command, const std::string& result) {
    std::vector<std::string> words{test::build_directory() + "/bin/sepia"};
    for (const std::string_view word : text::words(command)) words.emplace_back(word);
    words.insert(words.end(), {"-r", result, "-o", "/dev/null"});
    std::vector<char*> arguments(words.size() + 1);
    for (size_t index = 0; index < words.size(); ++index) arguments[index] = words[index].data();
    ::execv(arguments[0], arguments.data());
    throw_errno("cannot run " + words[0]);
}

void write_finalized(const std::string& path, uint64_t samples, uint64_t stacks) {
    result::Part part = large_result(samples, stacks);
    result::write_part(part.path = path, part);
    const finalize::Totals totals = finalize::add_up(part);
    result::rewrite_symbols(part, totals.functions, totals.threads);
}

void compare(uint64_t samples, uint64_t stacks) {
    const os::TemporaryDirectory directory;
    const std::string path = directory / "result.db";
    measure([&] { write_finalized(path, samples, stacks); });
    const Cost floor = measure([&] { result::for_each_sample_chunk(result::read_part(path), [](auto) {}); });
    const auto print = [&floor](std::string_view name, const Cost& cost) {
        fmt::print("{:<44} {:6.2f} s {:5.1f}x {:5} MiB\n", name, cost.cpu_seconds,
                   cost.cpu_seconds / floor.cpu_seconds, cost.mebibytes);
    };
    fmt::print("CPU time and peak memory for {} samples on {} stacks\n", samples, stacks);
    print("reading and decoding alone", floor);
    for (const char* command : kCommands) print(command, measure([&] { become_sepia(command, path); }));
}

}  // namespace
}  // namespace sepia::bench

int main(int argc, char** argv) {
    using namespace sepia;
    try {
        const auto samples = text::parse_integer<uint64_t>(argc > 1 ? argv[1] : "10000000");
        const auto stacks = text::parse_integer<uint64_t>(argc > 2 ? argv[2] : "50000");
        if (!samples || !stacks || argc > 4) throw Error("usage: report_bench [SAMPLES [STACKS [FILE]]]");
        if (argc == 4) {
            bench::write_finalized(argv[3], *samples, *stacks);
        } else {
            bench::compare(*samples, *stacks);
        }
        return 0;
    } catch (const std::exception& error) {
        os::write_all(STDERR_FILENO, std::string(error.what()) + "\n");
        return 1;
    }
}
