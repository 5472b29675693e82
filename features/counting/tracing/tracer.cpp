#include "features/counting/tracing/tracer.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <climits>
#include <cstring>

#include "collector/backends/timer/interruptions.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::counting {
namespace {

// The kernel gives a traced program none, unless its tracer has them too.
bool asks_for_privileges(pid_t tid) {
    const std::string program = proc_path(tid, "exe");
    struct stat status {};
    if (::geteuid() == 0 || ::stat(program.c_str(), &status) != 0) return false;
    return ((status.st_mode & S_ISUID) != 0 && status.st_uid != ::geteuid()) ||
           ((status.st_mode & S_ISGID) != 0 && status.st_gid != ::getegid()) ||
           ::getxattr(program.c_str(), "security.capability", nullptr, 0) > 0;
}

// From its first instruction, with the arguments and the environment that are on its stack.
void prepare_to_exec_again(Tracee& tracee) {
    char path[PATH_MAX] = {};
    arch::TracedRegisters registers(tracee.tid());
    const std::string top = tracee.read(registers.sp(), sizeof(uint64_t));
    const uint64_t name = registers.sp() - sizeof path;
    if (::readlink(proc_path(tracee.tid(), "exe").c_str(), path, sizeof path - 1) <= 0 ||
        top.size() != sizeof(uint64_t) || !tracee.write(name, {path, sizeof path}) ||
        !tracee.write(registers.pc(), arch::kSystemCallCode))
        return;
    const uint64_t arguments = registers.sp() + sizeof(uint64_t);
    const uint64_t environment =
        arguments + (symbols::ByteReader(top).read<uint64_t>() + 1) * sizeof(uint64_t);
    registers.prepare_call(registers.pc(), SYS_execve, {name, arguments, environment});
    registers.store();
}

// A signal that the program ignores still ends a traced thread's wait.
void undo_interruption(pid_t tid) {
    if (const auto stopped = arch::read_stopped_thread(tid))
        collector::timer::undo_interruption(tid, *stopped);
}

pid_t message_of(pid_t tid) {
    unsigned long message = 0;
    ::ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
    return static_cast<pid_t>(message);
}

}  // namespace

bool Tracer::seize(pid_t command) {
    constexpr int kOptions = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                             PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
    threads_[command_ = command] = {};
    return ::ptrace(PTRACE_SEIZE, command, 0, kOptions) == 0;
}

void Tracer::serve() {
    int status = 0;
    for (pid_t tid = 0; (tid = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
        if (WIFSTOPPED(status)) {
            if (tid == command_ && (status >> 16 == PTRACE_EVENT_STOP || !threads_.contains(tid)) &&
                WSTOPSIG(status) != SIGTRAP)
                job_stop_ = WSTOPSIG(status);
            on_stop(tid, status);
            continue;
        }
        on_end(tid);
        if (tid != command_) continue;
        outcome_.exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        command_ = 0;
        return;
    }
}

void Tracer::finish() {
    constexpr useconds_t kTimeToLeaveTheHook = 20'000;
    for (auto& [tid, thread] : threads_) {
        if (thread.space) thread.space->counters().stop_watching();
    }
    if (!threads_.empty()) ::usleep(kTimeToLeaveTheHook);
    is_finishing_ = true;
    serve();
    threads_.clear();
}

void Tracer::resume(pid_t tid, int signal) {
    if (is_finishing_) {
        ::ptrace(PTRACE_DETACH, tid, 0, signal);
    } else {
        ::ptrace(threads_.at(tid).faults.are_being_handled() ? PTRACE_SYSCALL : PTRACE_CONT, tid, 0, signal);
    }
}

void Tracer::on_stop(pid_t tid, int status) {
    const int event = status >> 16;
    const int signal = WSTOPSIG(status);
    // An exec in another thread gives that one this id, whose owner may have been let go.
    if (event == PTRACE_EVENT_EXEC) return on_exec(tid);
    const auto thread = threads_.find(tid);
    if (thread == threads_.end()) {
        if (event == PTRACE_EVENT_STOP) unannounced_[tid] = status;
    } else if (!thread->second.has_started) {
        start(tid, status);
    } else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
        ::ptrace(PTRACE_LISTEN, tid, 0, 0);
    } else if (event == PTRACE_EVENT_STOP) {
        undo_interruption(tid);
        resume(tid);
    } else if (event != 0) {
        on_birth(tid);
    } else {
        on_signal(tid, signal);
    }
}

void Tracer::on_end(pid_t tid) {
    const auto ended = threads_.extract(tid);
    if (ended && ended.mapped().has_started && ended.mapped().slot.offset != 0)
        ended.mapped().space->counters().give_back(ended.mapped().slot.offset);
    unannounced_.erase(tid);
    // A parent that is killed in a fork never tells of its child, which then is ours.
    std::erase_if(unannounced_, [](const auto& child) {
        return status_number(child.first, "Tgid") == static_cast<uint64_t>(child.first) &&
               status_number(child.first, "PPid") == static_cast<uint64_t>(::getpid()) &&
               ::ptrace(PTRACE_DETACH, child.first, 0, 0) == 0;
    });
}

void Tracer::on_birth(pid_t parent) {
    const pid_t child = message_of(parent);
    if (child == 0) return;
    Thread& born = threads_[child] = threads_.at(parent);
    born.has_started = false;
    if (born.space && (arch::TracedRegisters(parent).clone_flags() & CLONE_VM) == 0) {
        born.space = born.space->forked(born.slot.window);
    } else {
        born.faults = {};
    }
    resume(parent);
    if (const auto waiting = unannounced_.extract(child)) start(child, waiting.mapped());
}

void Tracer::start(pid_t tid, int status) {
    Thread& thread = threads_.at(tid);
    thread.has_started = true;
    Tracee tracee(tid);
    if (thread.space) thread.slot = thread.space->give_counters(tracee, thread.slot);
    // It was born into a stopped process, and must now stop once more to stay so.
    if (WSTOPSIG(status) != SIGTRAP) ::ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    resume(tid);
}

void Tracer::leave_out(pid_t tid, const char* reason) {
    outcome_.left_out.emplace(text::trim(os::read_file(proc_path(tid, "comm")).value_or("")), reason);
}

void Tracer::let_go(pid_t tid, const char* reason) {
    leave_out(tid, reason);
    on_end(tid);
    ::ptrace(PTRACE_DETACH, tid, 0, 0);
}

void Tracer::on_exec(pid_t tid) {
    on_end(message_of(tid));
    on_end(tid);
    Thread& thread = threads_[tid];
    Tracee tracee(tid);
    if (is_finishing_) return resume(tid);
    if (files_.is_a_tracer(tid))
        return let_go(tid, "it uses ptrace itself, as debuggers and LeakSanitizer do");
    // Only at the end of the exec do changes to its registers last.
    if (!tracee.step_to_call_stop()) return;
    if (!arch::TracedRegisters(tid).is_64_bit()) {
        leave_out(tid, "it is no 64-bit program");
    } else if (asks_for_privileges(tid)) {
        prepare_to_exec_again(tracee);
        return let_go(tid, "it gains privileges");
    } else if (is_sandboxed(tid)) {
        leave_out(tid, "it runs under a seccomp filter");
    } else if (auto space = std::make_shared<AddressSpace>(files_, outcome_); !space->set_up(tracee)) {
        leave_out(tid, "it could not be given counters");
    } else {
        thread.slot = space->give_counters(tracee, {});
        thread.space = std::move(space);
        if (!follow_mappings(tracee)) return;
    }
    resume(tid);
}

// False where the thread is traced no more.
bool Tracer::follow_mappings(Tracee& tracee) {
    const std::shared_ptr<AddressSpace> space = threads_.at(tracee.tid()).space;
    const AddressSpace::News news = space->follow_mappings(tracee);
    if (news == AddressSpace::News::leak_checker) {
        space->remove_hook(tracee);
        let_go(tracee.tid(), "it uses ptrace itself, as debuggers and LeakSanitizer do");
        return false;
    }
    if (news == AddressSpace::News::register_taken) {
        constexpr useconds_t kTimeToLeaveTheCpu = 10'000;
        for (const auto& [tid, thread] : threads_) {
            if (thread.space == space && tid != tracee.tid()) ::ptrace(PTRACE_INTERRUPT, tid, 0, 0);
        }
        ::usleep(kTimeToLeaveTheCpu);
        space->stop_counting(tracee);
    }
    return true;
}

void Tracer::on_signal(pid_t tid, int signal) {
    Thread& thread = threads_.at(tid);
    if (signal == (SIGTRAP | 0x80)) {
        if (thread.space) thread.faults.see_call_stop(tid, *thread.space, outcome_);
        return resume(tid);
    }
    if (thread.space && signal == SIGTRAP && thread.space->is_loaders_stop(arch::TracedRegisters(tid).pc())) {
        Tracee tracee(tid, status_number(tid, "Threads") != 1);
        if (is_finishing_ || follow_mappings(tracee)) resume(tid);
        return;
    }
    if (thread.space && !is_finishing_) thread.faults.see_signal(tid, signal, *thread.space, outcome_);
    undo_interruption(tid);
    resume(tid, signal);
}

}  // namespace sepia::counting
