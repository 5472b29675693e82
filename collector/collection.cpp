#include "collector/collection.h"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/stat.h>

#include "collector/describe_run.h"
#include "collector/launch/environment.h"
#include "collector/launch/inherited.h"
#include "collector/pipeline/part_series.h"
#include "collector/ranks.h"
#include "collector/session/session.h"
#include "collector/shims/shim_backend.h"
#include "collector/target/scope.h"
#include "common/os/files.h"
#include "common/os/sudo.h"
#include "common/result/directory.h"
#include "common/result/ranks.h"
#include "common/text/shell.h"

namespace sepia::collector {
namespace {

// A fresh page costs more than all the work on the samples that fill it. With one heap that is not given
// back, each stage, and then finalizing, works in what the one before has freed.
void reuse_freed_memory() {
    ::mallopt(M_ARENA_MAX, 1);
    ::mallopt(M_MMAP_THRESHOLD, 16 << 20);
    ::mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

// Freeing every name one by one would keep the user waiting for the prompt. A leak checker still sees them.
void leave_to_exit(std::unique_ptr<PartSeries> parts) {
    [[maybe_unused]] static PartSeries* volatile left = nullptr;
    left = parts.release();
}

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

void say(const std::string& text) {
    os::write_all(STDERR_FILENO, fmt::format("sepia: {}\n", text));
}

result::NewDirectory open_directory(const Request& request) {
    if (request.watcher) return {};
    if (request.rank) return result::join_directory(request.result, describe_job(request));
    return result::create_directory(request.result, request.analysis->suffix,
                                    request.schedule.continuous.has_value());
}

class Collection {
public:
    explicit Collection(const Request& request)
        : request_(request),
          program_(request.command.empty() ? "" : find_program(request.command.front())),
          target_(request.scope.is_given() ? find_target(request.scope, notes_) : Target{}),
          descriptor_limit_(raise_descriptor_limit()),
          signals_(!program_.empty()),
          directory_(open_directory(request)) {
        target_.paused = request.schedule.start_paused;
        target_.program = program_;
        target_.search_directories = request.search_directories;
    }

    Collection(const Collection&) = delete;
    Collection& operator=(const Collection&) = delete;
    ~Collection() {
        if (!has_begun_) result::discard(directory_, parts_ ? parts_->current().path() : "");
        // Not sooner: root must not write by name in a directory that another user can change.
        if (has_begun_ && directory_.created) os::give_to_sudo_user(directory_.path);
    }

    bool ended_by_ctrl_c() const { return supervisor_ && supervisor_->ended_by_ctrl_c(); }

    int run() {
        try {
            measure_repeatedly();
            finish();
        } catch (const Error& error) {
            if (!has_begun_ || !child_ || child_->is_held()) throw;
            say(fmt::format("{}\nCollection has stopped. {} keeps what was written until now{}.",
                            error.what(), directory_.path,
                            supervisor_->is_over() ? "" : ", and the target was left running"));
            control_.reset();
            supervisor_->wait();
            return kExitFailure;
        }
        for (const std::string& failure : parts_->current().failures()) say(failure);
        const int status = supervisor_->wait();
        if (!parts_->current().failures().empty()) return kExitFailure;
        leave_to_exit(std::move(parts_));
        return status;
    }

private:
    void measure_repeatedly() {
        ControlServer& control = control_.emplace(directory_.path, describe_job(request_).rank);
        if (control.is_taken()) {
            throw Error(fmt::format("another collector is writing to {}. Name another directory with -r DIR.",
                                    directory_.path));
        }
        uint32_t repetition = 0;
        do {
            measure(repetition, control);
        } while (++repetition < request_.repetitions && supervisor_->exit_status() == 0 &&
                 !supervisor_->was_interrupted());
    }

    void start_result(const ChosenBackend& chosen) {
        const Setup& setup = chosen.backend->setup();
        append(notes_, setup.notes);
        // The perf backend notices that by itself, in descendants too.
        if (target_.scope == Scope::launched && !chosen.traits.has(result::Trait::perf_events) &&
            changes_identity(program_)) {
            notes_.push_back(
                fmt::format("{} is setuid or setgid, and a program that gains privileges cannot be sampled. "
                            "Profile a copy "
                            "without those bits, or run the collector as its owner.",
                            program_));
        }
        parts_ = std::make_unique<PartSeries>(request_, directory_.path, describe_run(request_, chosen),
                                              setup.events, notes_);
        parts_->add_cpu_time(setup.helpers_cpu_time);
        if (request_.second_run.run && is_first_rank(request_)) say(request_.second_run.notice);
        if (!request_.quiet && !child_ && !request_.schedule.duration) {
            say(fmt::format("collecting into {0}. To stop, press Ctrl-C or run: sepia control stop -r {0}",
                            directory_.path));
        }
    }

    ManagedSettings managed_settings() const {
        return {request_.plan.reads_managed_frames(), child_ ? java_options(request_.plan) : ""};
    }

    ProcessSettings process_settings(const Setup& setup) const {
        const bool has_others = target_.scope == Scope::system || target_.scope == Scope::cgroup;
        ProcessSettings settings{.arguments = {request_.plan.reads_arguments},
                                 .are_polled = setup.task_news == TaskNews::of_sampled,
                                 .keeps_idle = !request_.schedule.continuous && !request_.plan.only_counts(),
                                 .named = target_.processes};
        if (has_others && !request_.stores_others_arguments)
            settings.arguments.only_of_users = {::geteuid(), os::invoking_user()};
        return settings;
    }

    void measure(uint32_t repetition, ControlServer& control) {
        if (!program_.empty()) child_.emplace(program_, request_.command, signals_, descriptor_limit_);
        Child* child = child_ ? &*child_ : nullptr;
        supervisor_.emplace(signals_, child);
        if (target_.scope == Scope::launched) target_.pid = child_->pid();
        ChosenBackend chosen = open_backend(request_.backend, request_.plan, target_);
        chosen.backend = add_shims(std::move(chosen.backend), request_.plan, target_);
        if (!parts_) start_result(chosen);

        const Setup& setup = chosen.backend->setup();
        const Nanoseconds origin = parts_->current().run().start_monotonic;
        const std::string part_path = parts_->current().path();
        Pipeline pipeline(
            {setup.events, request_.plan.stacks, setup.stack_copy_bytes, origin, request_.search_directories,
             target_.scope != Scope::launched,
             request_.plan.only_counts() ? std::vector<uint32_t>() : running_processes(target_),
             request_.regions, target_.scope == Scope::launched ? program_ : "", nullptr,
             request_.plan.reads_script_frames(), managed_settings(), process_settings(setup),
             request_.plan.trace_limit},
            [this](Increment increment) { return parts_->record(std::move(increment)); }, request_.ledgers);
        CpuMeter meter(target_, child);
        Inbox inbox(child != nullptr, setup.events, target_.paused);
        Environment environment;
        environment.set(setup.environment);
        environment.set(inbox.environment());
        arrange_runtimes(request_.plan, environment);
        energy::Meter energy(measures_host(request_) ? energy::open_gauges() : std::vector<energy::Gauge>(),
                             request_.schedule.continuous.has_value());
        ProcessWatch processes({target_, request_.command,
                                request_.plan.only_counts() ? std::nullopt : std::optional(setup.task_news),
                                process_settings(setup).arguments, request_.schedule.continuous.has_value()});
        Session session(request_.schedule, part_path,
                        {*chosen.backend, pipeline, *supervisor_, meter, control, inbox, energy, processes});

        const Nanoseconds start = os::now();
        if (child != nullptr) child->release(environment.entries());
        has_begun_ = true;
        if (child != nullptr && repetition + 1 == request_.repetitions && !request_.second_run.run)
            inherited_.let_go();
        session.run();
        const Nanoseconds end = os::now();
        std::vector<result::Count> counts = chosen.backend->counts();
        chosen.backend.reset();
        pipeline.finish();
        if (request_.schedule.continuous) return;  // The counts are of all intervals together.
        if (!request_.regions.empty()) return;     // They also hold what ran outside the regions.
        for (result::Count& count : counts) {
            count.repetition = repetition;
            count.start = start - origin;
            count.end = end - origin;
            parts_->current().add_count(count);
        }
    }

    void run_again(bool command_runs_on) {
        if (command_runs_on && request_.schedule.duration) {
            if (!request_.quiet && !request_.ends_command)
                say("waiting for the command to exit, to run it again.");
            supervisor_->wait();
        }
        supervisor_->handle_signals();
        request_.second_run.run({program_, parts_->current().path(),
                                 !supervisor_->is_over() || supervisor_->was_interrupted(), signals_,
                                 descriptor_limit_, [this] { inherited_.let_go(); }});
        inherited_.let_go();
        if (supervisor_->is_over()) signals_.allow_interrupt();
    }

    void finish() {
        bool command_runs_on = child_ && !supervisor_->is_over();
        if (command_runs_on && request_.ends_command) ::kill(child_->pid(), SIGTERM);
        parts_->current().run().exit_status = supervisor_->exit_status();
        const auto warnings = parts_->finish([&] {
            if (!command_runs_on && !request_.second_run.run) signals_.allow_interrupt();
        });
        control_.reset();
        if (request_.second_run.run) {
            run_again(command_runs_on);
            command_runs_on = !supervisor_->is_over();
        }
        if (request_.quiet || !parts_->current().failures().empty()) return;
        if (request_.rank && request_.rank->is_certain && request_.rank->count != 1) {
            if (!is_first_rank(request_)) return;
            if (!has_whole_job()) {
                say(fmt::format(
                    "once the job has ended, run: sepia report {} -r {}",
                    request_.analysis->job_report == nullptr ? "summary" : request_.analysis->job_report,
                    text::shell_word(directory_.path)));
                return;
            }
        }
        // A week of intervals would take long to read, so the summary is of the last.
        request_.on_finished(request_.schedule.continuous ? parts_->current().path() : directory_.path,
                             warnings);
        if (command_runs_on && !request_.ends_command)
            say("the result is finished. Waiting for the command to exit.");
    }

    // The other ranks may still be running. After a failure, the launcher must hear of it at once.
    bool has_whole_job() {
        return request_.analysis->job_report != nullptr && supervisor_->exit_status() == 0 &&
               wait_for_whole_job(request_, directory_.path, [this] { return signals_.next().has_value(); });
    }

    const Request& request_;
    InheritedDescriptors inherited_;
    Notes notes_;
    std::string program_;
    Target target_;
    rlimit descriptor_limit_;
    Signals signals_;
    result::NewDirectory directory_;
    std::optional<ControlServer> control_;
    std::optional<Child> child_;
    std::optional<Supervisor> supervisor_;
    std::unique_ptr<PartSeries> parts_;
    bool has_begun_ = false;
};

}  // namespace

int collect(const Request& request) {
    run_if_left_out(request);
    reuse_freed_memory();
    std::optional<Collection> collection(std::in_place, request);
    const int status = collection->run();
    const bool by_ctrl_c = collection->ended_by_ctrl_c() && status != kExitFailure;
    collection.reset();
    // A shell takes any other end to mean that the command has dealt with Ctrl-C, and goes on with its loop.
    if (by_ctrl_c) take_default_action(SIGINT);
    return status;
}

}  // namespace sepia::collector
