#include "collector/collection.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "collector/describe_run.h"
#include "collector/launch/supervisor.h"
#include "common/os/files.h"
#include "common/result/directory.h"

namespace sepia::collector {
namespace {

// The collector keeps an event a CPU and a file a module open. Returns the limit as it was.
rlimit raise_descriptor_limit() {
    rlimit former{};
    ::getrlimit(RLIMIT_NOFILE, &former);
    const rlimit raised{former.rlim_max, former.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &raised);
    return former;
}

bool changes_identity(const std::string& program) {
    struct stat status {};
    if (::stat(program.c_str(), &status) != 0) return false;
    return ((status.st_mode & S_ISUID) != 0 && status.st_uid != ::geteuid()) ||
           ((status.st_mode & S_ISGID) != 0 && status.st_gid != ::getegid());
}

class Collection {
public:
    explicit Collection(const Request& request)
        : request_(request),
          program_(find_program(request.command.front())),
          descriptor_limit_(raise_descriptor_limit()),
          directory_(result::create_directory(request.result, request.analysis->suffix)) {}

    Collection(const Collection&) = delete;
    Collection& operator=(const Collection&) = delete;
    ~Collection() {
        if (!target_ran_) result::discard(directory_);
    }

    Outcome run() {
        Outcome outcome{directory_.path};
        for (uint32_t repetition = 0; repetition < request_.repetitions; ++repetition) {
            if (!run_target(repetition, outcome) || outcome.exit_status != 0) break;
        }
        if (!outcome.complete) return outcome;

        recorder_->run().exit_status = outcome.exit_status;
        recorder_->finish();
        signals_.allow_interrupt();
        os::Progress progress(request_.show_progress);
        recorder_->finalize(progress);
        result::rewrite_collector_time(directory_.part_path(), os::read_clock(CLOCK_PROCESS_CPUTIME_ID));
        return outcome;
    }

private:
    void start_result(const ChosenBackend& chosen) {
        const Setup& setup = chosen.backend->setup();
        recorder_.emplace(directory_.part_path(), describe_run(request_, chosen), setup.events,
                          request_.search_directories);
        for (const std::string& note : setup.notes) recorder_->add_note(note);
        if (changes_identity(program_)) {
            recorder_->add_note(fmt::format(
                "{} is setuid or setgid, and sampling stops where a program gains privileges. Profile a copy "
                "without those bits, or run the collector as its owner.",
                program_));
        }
    }

    // False where no further repetition should follow.
    bool run_target(uint32_t repetition, Outcome& outcome) {
        Child child(program_, request_.command, signals_, descriptor_limit_);
        ChosenBackend chosen = open_backend(request_.backend, request_.plan, {child.pid()});
        if (!recorder_) start_result(chosen);
        result::Run& run = recorder_->run();
        const Nanoseconds origin = run.start_monotonic;
        const Setup& setup = chosen.backend->setup();
        Pipeline pipeline(
            {setup.events, run.stacks, setup.stack_copy_bytes, origin, request_.search_directories},
            *recorder_);

        const Nanoseconds start = os::now();
        child.release();
        target_ran_ = true;
        Supervisor supervisor(signals_, child);
        try {
            supervisor.collect(*chosen.backend, pipeline);
            const Nanoseconds end = os::now();
            std::vector<result::Count> counts = chosen.backend->counts();
            chosen.backend.reset();
            pipeline.finish();
            for (result::Count& count : counts) {
                count.repetition = repetition;
                count.start = start - origin;
                count.end = end - origin;
                recorder_->add_count(count);
            }
        } catch (const Error& error) {
            chosen.backend.reset();
            os::write_all(STDERR_FILENO,
                          fmt::format("sepia: {}\nCollection has stopped. {} keeps what was written "
                                      "until now, and the target was left running.\n",
                                      error.what(), directory_.path));
            supervisor.wait();
            outcome = {directory_.path, kExitFailure, false};
            return false;
        }

        add_cpu_time(child.cpu_time());
        for (const uint32_t pid : pipeline.living_processes()) add_cpu_time(live::cpu_time(pid));
        outcome.exit_status = supervisor.exit_status();
        return !supervisor.was_interrupted();
    }

    void add_cpu_time(const live::CpuTime& time) {
        result::Run& run = recorder_->run();
        run.user_time = run.user_time.value_or(0) + time.user;
        run.system_time = run.system_time.value_or(0) + time.system;
    }

    const Request& request_;
    std::string program_;
    rlimit descriptor_limit_;
    Signals signals_;
    result::NewDirectory directory_;
    std::optional<Recorder> recorder_;
    bool target_ran_ = false;
};

}  // namespace

Outcome collect(const Request& request) {
    return Collection(request).run();
}

}  // namespace sepia::collector
