// What the agent's files share. Its state is global, as a signal handler can reach no other.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

#include "runtime/agent/messages.h"
#include "runtime/interpose/next.h"
#include "runtime/transport/channel.h"
#include "runtime/transport/system.h"

#define AGENT_SIGNAL_BIT (1ULL << (SEPIA_AGENT_SIGNAL - 1))

struct KernelAction;

struct Process {
    struct SepiaAgentSettings* settings;  // Null where nothing is collected.
    uint32_t pid;                         // As the collector knows it; 0 where that cannot be found out.
    bool in_other_namespace;
    bool has_python;
    bool is_beside_perf;  // Its threads are then signalled by perf events, and perf reports the mappings.
    bool is_sandboxed;    // It has set a seccomp filter, which any call of ours might offend.
    uint64_t image;
    char name[SEPIA_AGENT_NAME];
    struct SepiaChannel channel;
};

struct Thread {
    uint32_t tid;  // As the collector knows it; 0 while it has no timer.
    long own_tid;
    int timer;
    void** event_page;  // Beside perf, in place of the timer.
    uint64_t rest_end;  // Signals are ignored until then.
    uint64_t interval;
    uint64_t stack_top;
    uint64_t cpu_time;  // At the previous signal.
    bool was_signalled;
    struct SepiaWriter writer;
    stack_t signal_stack;      // The agent's,
    stack_t programs_stack;    // and the one that the program believes to be set.
    bool awaits_signal_stack;  // It has no timer while the program's is really set.
};

extern struct Process process;
extern __thread struct Thread thread;

// process.c. Joins the collection on the first call. False where there is none.
bool start_process(void);

void join_if_python_was_loaded(void);

// perf_ticks.c
bool may_be_signalled(const char* address);  // Of a process that has not joined yet.
bool start_perf_ticks(void);                 // At the thread's interval.
void stop_perf_ticks(void);
void forget_perf_ticks(void);  // On joining, and in a new child.
void retreat_from_sandbox(void);

// timers.c
void prepare_timers(void);
void start_timer(uint64_t stack_top);
void set_timer(void);  // To the collector's interval.
void stop_timer(void);
void claim_signal(void);  // Installs the handler, in front of whichever is there.
long change_action(const struct KernelAction* wanted, struct KernelAction* former);  // As rt_sigaction.

// raw_calls.c
void find_libc_calls(void);

// signal_stack.c
bool take_signal_stack(void);  // False where the thread cannot be sampled safely.
void free_signal_stack(void);
bool is_fit_for_samples(const stack_t* stack);
long change_signal_stack(const stack_t* wanted, stack_t* former);  // As the system call.

// The rest runs in the signal handler.

// records.c. The bytes are those that follow the state. Null, and counted as lost, where there is no room.
struct SepiaThreadState* begin_record(struct SepiaDraft* draft, enum SepiaAgentKind kind,
                                      uint32_t most_bytes);
void end_record(const struct SepiaDraft* draft, uint32_t bytes);
void send_word(enum SepiaAgentKind kind);  // A record that is just its kind.

// sample.c
bool is_readable(uint64_t address);  // Eight bytes there.
void take_sample(const ucontext_t* context);

// mappings.c
enum Mappings { MAPPINGS_SENT, MAPPINGS_BEING_READ, MAPPINGS_DID_NOT_FIT };
enum Mappings send_mappings_if_stale(uint64_t address);
void mark_mappings_stale(void);
void forget_mappings(void);
