// Blocking calls that move much data. A ptrace stop ends one early, with a short count, as a signal would.
// The thread is then made to move the rest in further calls, and to return their sum.
#pragma once

#include "arch/stopped_thread.h"
#include "collector/backends/timer/proc_files.h"
#include "collector/backends/timer/remote_pieces.h"

namespace sepia::collector::timer {

// Each function is for a thread that the calling one has stopped.
class Transfer {
public:
    // Nothing where the call is whole, or may have ended so by itself: on a datagram socket, say.
    static std::optional<Transfer> if_cut_short(ThreadId id, const arch::StoppedThread& stopped);

    bool is_of(const arch::StoppedThread& stopped) const { return end_.is_of(stopped); }

    // Makes the thread's next instruction a call for more. It must be resumed with PTRACE_SYSCALL.
    void go_on() const;

    // At the start or the end of such a call. False where the transfer is over.
    bool pass_stop_at_call(const arch::StoppedThread& stopped);
    bool is_in_call() const { return is_in_call_; }

    // Gives the thread its registers back, and the count of all that was moved.
    void end() const { end_.return_with(moved_); }

private:
    Transfer(ThreadId id, const arch::StoppedCall& call)
        : id_(id), call_(call), end_(static_cast<pid_t>(id.tid)) {}

    // Both are false where nothing is left.
    bool find_pieces();
    bool read_vector(uint64_t address, uint64_t count);
    void advance(uint64_t bytes);
    bool blocks_until_whole() const;

    ThreadId id_;
    arch::StoppedCall call_;  // For one piece: a call that takes a vector becomes its plain counterpart.
    arch::EndOfCall end_;
    Pieces left_;
    uint64_t moved_ = 0;
    bool is_in_call_ = false;
};

}  // namespace sepia::collector::timer
