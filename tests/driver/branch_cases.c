/* Branch records: what they say, and what they must not. */
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "client.h"
#include "machine.h"
#include "quirks.h"
#include "tests/vm/machine_workloads/known_branches.h"

#define FOR_EACH_BRANCH(sample, name)                                                               \
    for (const struct sepia_branch*(name) = branches_of(sample), *end_ = (name) + count_of(sample); \
         (name) < end_; (name)++)

static uint64_t count_of(const struct sepia_sample* sample) {
    const uint64_t* branches = parts_of(sample).branches;
    CHECK(branches && *branches <= SEPIA_MAX_BRANCHES);
    return *branches;
}

static const struct sepia_branch* branches_of(const struct sepia_sample* sample) {
    return (const struct sepia_branch*)(parts_of(sample).branches + 1);
}

/* A hybrid model's CPU 0 is a performance core. */
static struct sepia_event taken_branches(uint8_t modes, uint32_t period) {
    pin_to(0);
    return (struct sepia_event){.select = 0xc4,
                                .umask = pmu_model_is("amd") ? 0 : 0x20,
                                .flags = modes | SEPIA_EVENT_BRANCHES,
                                .period = period};
}

static struct sepia_branch_info ask_about_branches(void) {
    struct sepia_branch_info info = {REQUEST(sepia_branch_info)};
    const int device = open(SEPIA_DEVICE, O_RDWR);
    CHECK(ioctl(device, SEPIA_IOC_BRANCHES, &info) == 0);
    close(device);
    return info;
}

static bool is_known_code(uint64_t address) {
    return address >= (uintptr_t)take_known_branches && address < (uintptr_t)end_of_branches;
}

static int count_branches(const struct client* client, const char* from, const char* to) {
    int count = 0;
    FOR_EACH(client, sepia_sample, SAMPLE, sample) {
        FOR_EACH_BRANCH(sample, branch) {
            count += branch->from == (uintptr_t)from && (!to || branch->to == (uintptr_t)to);
        }
    }
    return count;
}

static void check_known_shares(const struct client* client) {
    const int rounds = count_branches(client, dispatch, NULL);
    CHECK_RANGE(rounds, 12000, 27000); /* so 2 points are 4.5 standard deviations */
    CHECK_NEAR(1000 * count_branches(client, likely_branch, likely_target) / rounds, 700, 20);
    CHECK_NEAR(1000 * count_branches(client, dispatch, callee_60) / rounds, 600, 20);
    CHECK_NEAR(1000 * count_branches(client, dispatch, callee_30) / rounds, 300, 20);
    CHECK_NEAR(1000 * count_branches(client, dispatch, callee_10) / rounds, 100, 20);
}

static void take_many_branches(void) {
    take_known_branches(5 * MILLION);
}

/* The model mispredicts forward conditional branches alone, and gives an instruction one cycle. */
static void check_details(const struct sepia_branch* branch, bool follows_one, bool has_cycles) {
    const bool is_likely = branch->from == (uintptr_t)likely_branch;
    CHECK_EQUAL(branch->flags, is_likely ? SEPIA_BRANCH_MISPREDICTED : SEPIA_BRANCH_PREDICTED);
    if (!has_cycles) CHECK_EQUAL(branch->cycles, 0);
    if (!follows_one || !is_known_code(branch[1].from)) return;
    CHECK(branch[1].to <= branch->from);
    if (has_cycles && branch->from == (uintptr_t)rare_jump) CHECK_EQUAL(branch->cycles, 106);
}

CASE(branch_records_give_known_shares_predictions_and_cycles) {
    const struct sepia_event event = taken_branches(SEPIA_EVENT_USER, 6007);
    const struct registers before = read_registers();
    const struct sepia_branch_info info = ask_about_branches();
    const int type = info.cores[SEPIA_CORE_PERFORMANCE].depth ? SEPIA_CORE_PERFORMANCE : SEPIA_CORE_ANY;
    const bool is_short = pmu_model_is("amd") || pmu_model_is("intel-haswell");
    CHECK_EQUAL(info.cores[type].depth, is_short ? 16 : 32);
    CHECK_EQUAL(info.cores[type].gives, SEPIA_GIVES_PREDICTION | (is_short ? 0 : SEPIA_GIVES_CYCLES));

    struct client client = client_of(event, 0);
    profile(&client, take_many_branches);
    check_known_shares(&client);
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        FOR_EACH_BRANCH(sample, branch) {
            if (is_known_code(branch->from)) check_details(branch, branch + 1 < end_, !is_short);
        }
    }
    close_client(&client);
    check_registers_are(&before);
}

static void on_trap(int signal) {
    (void)signal;
}

static void single_step_then_branch(void) {
    signal(SIGTRAP, on_trap);
    __asm__ volatile(
        "sub $128, %%rsp; pushf; orl $0x100, (%%rsp); popf; pushf; andl $~0x100, (%%rsp); popf;"
        "add $128, %%rsp"
        :
        :
        : "cc", "memory");
    take_many_branches();
}

CASE(intel_branch_records_go_on_after_a_debug_exception) {
    struct client client = client_of(taken_branches(SEPIA_EVENT_USER, 6007), 0);
    profile(&client, single_step_then_branch);
    check_known_shares(&client);
}

struct ends {
    int in_kernel, hidden, in_user;
};

static void make_a_few_calls(void) {
    for (int i = 0; i < 20000; i++) syscall(SYS_getppid);
}

static struct ends count_ends(uint8_t modes) {
    struct client client = client_of(taken_branches(modes, modes == BOTH_MODES ? 1009 : 101), 0);
    struct ends ends = {0};
    profile(&client, make_a_few_calls);
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        FOR_EACH_BRANCH(sample, branch) {
            const int64_t from = (int64_t)branch->from, to = (int64_t)branch->to;
            ends.in_kernel += (from < 0) + (to < 0);
            ends.hidden += (from == 0) + (to == 0);
            ends.in_user += (from > 0) + (to > 0);
        }
    }
    close_client(&client);
    return ends;
}

static void check_only_user_code(struct ends ends) {
    CHECK_EQUAL(ends.in_kernel, 0);
    CHECK(ends.hidden > 100 && ends.in_user > 100);
}

CASE(branch_records_hold_kernel_addresses_only_for_root_who_asks) {
    const struct ends ends = count_ends(BOTH_MODES);
    CHECK(ends.in_kernel > 100 && ends.in_user > 10 && ends.hidden == 0);
    check_only_user_code(count_ends(SEPIA_EVENT_USER));
    become(MEMBER);
    check_only_user_code(count_ends(BOTH_MODES));
}

CASE(amd_branch_records_that_cannot_freeze_keep_to_user_code) {
    behave("no-branch-freeze");
    check_only_user_code(count_ends(BOTH_MODES));
    struct client client = client_of(taken_branches(SEPIA_EVENT_USER, 6007), 0);
    profile(&client, take_many_branches);
    check_known_shares(&client);
}

/* Two tasks take turns, each of fewer branches than there are records, so the other's would still be there.
 */
static int questions[2], answers[2];

static void answer_after_known_branches(void) {
    for (char byte = 0; read(questions[0], &byte, 1) == 1 && write(answers[1], &byte, 1) == 1;) {
        take_known_branches(2);
    }
}

static void ask_often(void) {
    char byte = 0;
    for (int i = 0; i < 2000 && write(questions[1], &byte, 1) == 1 && read(answers[0], &byte, 1) == 1;) i++;
}

static void ask_own_child(void) {
    const pid_t child = start(answer_after_known_branches);
    ask_often();
    kill(child, SIGKILL);
    wait_for(child);
}

static void check_no_known_branches(void (*work)(void), int in_child) {
    struct client client = client_of(taken_branches(SEPIA_EVENT_USER, 101), 0);
    const pid_t pid = profile(&client, work);
    int own = 0, foreign = 0, of_child = 0;
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        FOR_EACH_BRANCH(sample, branch) {
            const bool is_target = sample->pid == (uint32_t)pid;
            own += is_target;
            *(is_target ? &foreign : &of_child) += is_known_code(branch->from);
        }
    }
    CHECK_RANGE(own, 20, INT32_MAX);
    CHECK_RANGE(of_child, in_child, INT32_MAX);
    CHECK_EQUAL(foreign, 0);
    close_client(&client);
}

CASE(branch_records_hold_nothing_of_another_task) {
    pin_to(0);
    CHECK(pipe(questions) == 0 && pipe(answers) == 0);
    check_no_known_branches(ask_own_child, 20);
    const pid_t stranger = start(answer_after_known_branches);
    check_no_known_branches(ask_often, 0);
    kill(stranger, SIGKILL);
    wait_for(stranger);
}

CASE(a_cpu_without_branch_records_refuses_them) {
    const struct sepia_branch_info info = ask_about_branches();
    for (int type = 0; type < SEPIA_CORE_TYPES; type++)
        CHECK_EQUAL(info.cores[type].kind, SEPIA_BRANCHES_NONE);
    struct client client = client_of(instructions(SEPIA_EVENT_USER | SEPIA_EVENT_BRANCHES, PERIOD), 0);
    CHECK_EQUAL(try_configure(&client), EOPNOTSUPP);
    CHECK_EQUAL(client.config.refusal.reason, SEPIA_REFUSED_BRANCHES);
}
