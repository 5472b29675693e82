/* Who may see what. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "check.h"
#include "client.h"
#include "machine.h"

#define PARAMETERS "/sys/module/sepia/parameters/"

CASE(a_user_outside_the_group_cannot_open_the_device) {
    become(OUTSIDER);
    CHECK_EQUAL(ERROR_OF(open(SEPIA_DEVICE, O_RDONLY)), EACCES);
}

static void wait_as_other_member(void) {
    become(OTHER_MEMBER);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    raise(SIGSTOP);
}

static void wait_non_dumpable(void) {
    prctl(PR_SET_DUMPABLE, 0);
    raise(SIGSTOP);
}

static void member_is_refused(void) {
    const pid_t others = start(wait_as_other_member);
    wait_for_stop(others);
    become(MEMBER);
    const pid_t closed = start(wait_non_dumpable);
    wait_for_stop(closed);
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), SEPIA_SYSTEM_WIDE);
    CHECK_EQUAL(try_configure(&client), EACCES);
    client = client_of(instructions(SEPIA_EVENT_USER | SEPIA_EVENT_ANY_THREAD, PERIOD), 0);
    CHECK_EQUAL(try_configure(&client), EACCES);

    client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    configure(&client);
    const pid_t kernel_thread = 2, forbidden[] = {others, closed, 1, kernel_thread};
    for (int i = 0; i < 4; i++) {
        struct sepia_refusal refusal;
        CHECK(try_attach(&client, forbidden[i], &refusal) != 0);
        CHECK(refusal.reason == SEPIA_REFUSED_RIGHTS || forbidden[i] == kernel_thread);
    }
    CHECK_EQUAL(try_attach(&client, 4000000, NULL), ESRCH);
}

CASE(a_member_cannot_attach_to_what_they_could_not_ptrace) {
    setpgid(0, 0);
    const int status = wait_for(start(member_is_refused));
    signal(SIGHUP, SIG_IGN);
    kill(0, SIGHUP);
    kill(0, SIGCONT);
    CHECK_EQUAL(status, 0);
}

static void run_setuid_program(void) {
    spin_medium();
    execl("/dev/shm/sepia-setuid", "sepia-setuid", "--spin", NULL);
    _exit(1);
}

static void check_nothing_follows_detach(const struct client* client) {
    CHECK_EQUAL(count_records(client, SEPIA_RECORD_DETACH), 1);
    CHECK_EQUAL(client->records[client->record_count - 1]->type, SEPIA_RECORD_DETACH);
    CHECK_EQUAL(count_records(client, SEPIA_RECORD_MAPPING), 0);
    CHECK_NEAR(count_records(client, SEPIA_RECORD_SAMPLE), 600, 3);
}

CASE(sampling_stops_at_a_setuid_exec) {
    CHECK(system("install -m 4755 /proc/$PPID/exe /dev/shm/sepia-setuid") == 0);
    become(MEMBER);
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    profile(&client, run_setuid_program);
    check_nothing_follows_detach(&client);
    CHECK_NEAR(read_count(&client, 0).value, 60 * MILLION, 20000);
}

static void turn_non_dumpable(void) {
    spin_medium();
    prctl(PR_SET_DUMPABLE, 0);
    spin_small();
}

CASE(sampling_stops_when_a_process_turns_non_dumpable) {
    become(MEMBER);
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    profile(&client, turn_non_dumpable);
    check_nothing_follows_detach(&client);
    CHECK_EQUAL(samples_in(&client, spin_small), 0);
}

/* Counts kernel addresses in any word of any sample of a member's. */
static int count_kernel_addresses(void) {
    become(MEMBER);
    struct client client =
        client_of(instructions(BOTH_MODES, 50021),
                  SEPIA_KERNEL_CHAIN | SEPIA_USER_REGS | SEPIA_SWITCHES | SEPIA_SWITCH_STACKS);
    profile(&client, make_system_calls);
    int in_kernel = 0, addresses = 0;
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        in_kernel += (sample->record.flags & SEPIA_SAMPLE_IN_KERNEL) != 0;
    }
    for (size_t i = 0; i < client.record_count; i++) {
        const uint64_t* words = (const uint64_t*)client.records[i];
        for (size_t word = 0; word < client.records[i]->size / 8; word++) {
            addresses += words[word] >= 0xffff800000000000 && words[word] < 0xffffffffff000000;
        }
    }
    CHECK(in_kernel > 100);
    return addresses;
}

CASE(a_member_sees_kernel_time_but_no_kernel_address) {
    CHECK_EQUAL(count_kernel_addresses(), 0);
}

CASE(the_administrator_can_widen_what_members_see) {
    write_file(PARAMETERS "allow_kernel", "1");
    write_file(PARAMETERS "allow_all_tasks", "1");
    CHECK(count_kernel_addresses() > 100);
    struct client client = client_of(instructions(SEPIA_EVENT_USER, 0), 0);
    configure(&client);
    CHECK_EQUAL(try_attach(&client, 1, NULL), 0);
}

CASE(a_users_buffers_are_limited) {
    write_file(PARAMETERS "user_mib", "5");
    become(MEMBER);
    struct client clients[3];
    for (int i = 0; i < 3; i++) {
        clients[i] = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
        CHECK_EQUAL(try_configure(&clients[i]), i < 2 ? 0 : ENOMEM);
    }
}

static void check_holder_is_us(const struct sepia_refusal* refusal, enum sepia_reason reason) {
    CHECK_EQUAL(refusal->reason, reason);
    CHECK_EQUAL(refusal->holder_pid, getpid());
    CHECK(refusal->holder_uid == 0 && strcmp(refusal->holder_name, "driver_cases") == 0);
}

CASE(a_refusal_names_the_collection_in_the_way) {
    struct client wide = client_of(instructions(SEPIA_EVENT_USER, 0), SEPIA_SYSTEM_WIDE);
    struct client first = client_of(instructions(SEPIA_EVENT_USER, 0), 0), second = first;
    configure(&wide);
    CHECK_EQUAL(try_configure(&first), EBUSY);
    check_holder_is_us(&first.config.refusal, SEPIA_REFUSED_SYSTEM_WIDE);
    close_client(&wide);

    struct sepia_refusal refusal;
    configure(&first);
    configure(&second);
    CHECK_EQUAL(try_configure(&wide), EBUSY);
    check_holder_is_us(&wide.config.refusal, SEPIA_REFUSED_COLLECTION);
    CHECK_EQUAL(try_attach(&first, getpid(), NULL), 0);
    CHECK_EQUAL(try_attach(&second, getpid(), &refusal), EBUSY);
    check_holder_is_us(&refusal, SEPIA_REFUSED_COLLECTION);
}
