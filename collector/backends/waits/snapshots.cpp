#include "collector/backends/waits/snapshots.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <cerrno>

#include "arch/system_calls.h"
#include "collector/backends/waits/wait_kind.h"
#include "collector/python/programs.h"
#include "common/os/files.h"
#include "common/os/process_memory.h"

namespace sepia::collector::waits {
namespace {

bool is_32_bit(ThreadId thread, const BlockedCall& call) {
    if ((call.stack_pointer | call.instruction) > UINT32_MAX) return false;
    const os::Descriptor program = os::open_for_reading(fmt::format("/proc/{}/exe", thread.tid));
    char start[EI_NIDENT] = {};
    return ::read(program.get(), start, sizeof start) > 0 && start[EI_CLASS] == ELFCLASS32;
}

unwind::UserState registers_of(const BlockedCall& call, bool is_32_bit) {
    unwind::UserState user{.is_32_bit = is_32_bit, .stack_start = call.stack_pointer, .known = 0};
    const auto set = [&user](arch::Register name, uint64_t value) {
        user.registers[name] = value;
        user.known |= 1U << name;
    };
    set(arch::kStackPointer, call.stack_pointer);
    set(arch::kInstructionPointer, call.instruction);
    const auto passed_in = arch::system_call_arguments(is_32_bit);
    for (size_t index = 0; call.number >= 0 && index < passed_in.size(); ++index)
        set(passed_in[index], call.arguments[index]);
    return user;
}

// From /proc, for a thread that is still blocked.
class LiveClues final : public WaitClues {
public:
    LiveClues(ThreadId thread, OpenFiles& files) : thread_(thread), files_(files) {}

    FileKind file(int descriptor) override { return (described = files_.describe(thread_, descriptor)).kind; }

    FirstWords words(uint64_t address) override {
        FirstWords read{};
        os::copy_from_process(thread_.tid, address, read.data(), sizeof read);
        return read;
    }

    bool is_sibling(uint32_t tid) override {
        return tid != thread_.tid && os::exists(fmt::format("/proc/{}/task/{}", thread_.pid, tid));
    }

    // After a stop, a timed wait goes on as restart_syscall, with its arguments still in their registers.
    int64_t restarted_call() override {
        const std::string function = timer::read_thread_file(thread_, "wchan");
        if (function.find("futex") != std::string::npos) return SYS_futex;
        if (function.find("poll") != std::string::npos) return SYS_ppoll;
        return function.find("sleep") != std::string::npos ? SYS_nanosleep : arch::kUnknownCall;
    }

    bool is_stopped() override {
        const char state = read_state(thread_).letter;
        return state == 'T' || state == 't';
    }

    OpenFile described;

private:
    ThreadId thread_;
    OpenFiles& files_;
};

}  // namespace

void Snapshots::follow(const TaskRecord& record) {
    if (std::holds_alternative<ExecRecord>(record.change)) without_python_.insert(record.pid);
    const auto* mapping = std::get_if<MappingRecord>(&record.change);
    const bool has_ended = std::holds_alternative<ExitRecord>(record.change) && record.tid == record.pid;
    if (has_ended || (mapping != nullptr && python::belongs_to_python(mapping->path)))
        without_python_.erase(record.pid);
}

// The copy ends early at the first page that is not mapped.
size_t Snapshots::copy_stack(uint32_t tid, RuntimeAddress start) {
    return os::copy_from_process(tid, start, buffer_.data(), buffer_.size());
}

std::optional<WaitSnapshot> Snapshots::take(ThreadFiles& thread, bool& is_denied) {
    const ThreadId id = thread.id();
    const auto before = thread.clock();
    const std::string line = thread.system_call();
    is_denied = line.empty() && (errno == EPERM || errno == EACCES);
    const auto call = parse_blocked_call(line);
    if (!call) return std::nullopt;

    WaitSnapshot snapshot{.time = os::now(), .pid = id.pid, .tid = id.tid};
    const size_t copied = copy_stack(id.tid, call->stack_pointer);
    if (python_ && !without_python_.contains(id.pid))
        snapshot.python = python_->frames_of(id.pid, id.tid, std::nullopt);
    // The copy is of one moment only if the thread got no turn on a CPU meanwhile.
    const auto after = thread.clock();
    snapshot.is_whole = before && after ? before->turns == after->turns : thread.system_call() == line;
    snapshot.user = registers_of(*call, is_32_bit(id, *call));
    snapshot.user.stack_was_cut = copied == buffer_.size();
    if (snapshot.is_whole) snapshot.stack.assign(buffer_, 0, copied);
    LiveClues clues(id, files_);
    const WaitKind kind = kind_of_wait(*call, snapshot.user.is_32_bit, clues);
    snapshot.kind = kind.name;
    snapshot.lock = kind.lock;
    snapshot.call = kind.call;
    snapshot.owner = kind.owner;
    snapshot.target = std::move(clues.described.name);
    return snapshot;
}

}  // namespace sepia::collector::waits
