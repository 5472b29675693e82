/* Wrong arguments get errors. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "client.h"
#include "machine.h"

static const struct {
    unsigned long number;
    uint32_t size;
} commands[] = {
    {SEPIA_IOC_INFO, sizeof(struct sepia_info)},     {SEPIA_IOC_CONFIGURE, sizeof(struct sepia_config)},
    {SEPIA_IOC_ATTACH, sizeof(struct sepia_attach)}, {SEPIA_IOC_CONTROL, sizeof(struct sepia_control)},
    {SEPIA_IOC_READ, sizeof(struct sepia_read)},
};

CASE(wrong_sizes_versions_and_addresses_are_errors) {
    const int device = open(SEPIA_DEVICE, O_RDWR);
    for (int i = 0; i < 5; i++) {
        const unsigned long number = commands[i].number;
        uint32_t words[64] = {commands[i].size, SEPIA_ABI_VERSION + 1};
        CHECK_EQUAL(ERROR_OF(ioctl(device, number, words)), EPROTO);
        CHECK_EQUAL(words[1], SEPIA_ABI_VERSION);
        words[0] = commands[i].size - 8;
        CHECK_EQUAL(ERROR_OF(ioctl(device, number, words)), EINVAL);
        words[0] = UINT32_MAX;
        CHECK_EQUAL(ERROR_OF(ioctl(device, number, words)), EINVAL);
        words[0] = sizeof words;
        CHECK_EQUAL(ERROR_OF(ioctl(device, number, words)), i == 0 ? 0 : i == 1 ? EINVAL : EBADFD);
        words[63] = 1;
        CHECK_EQUAL(ERROR_OF(ioctl(device, number, words)), E2BIG);
        CHECK_EQUAL(ERROR_OF(ioctl(device, number, NULL)), EFAULT);
    }
    CHECK_EQUAL(ERROR_OF(ioctl(device, SEPIA_IOC_READ + 1, NULL)), ENOTTY);
    CHECK(mmap(NULL, 4096, PROT_READ, MAP_SHARED, device, 0) == MAP_FAILED);

    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    configure(&client);
    const size_t length = SEPIA_RING_PAGE + client.config.ring_bytes;
    CHECK_EQUAL(ERROR_OF(ioctl(client.device, SEPIA_IOC_CONFIGURE, &client.config)), EALREADY);
    CHECK(mmap(NULL, length + 4096, PROT_READ, MAP_SHARED, client.device, 0) == MAP_FAILED);
    CHECK(mmap(NULL, length, PROT_READ, MAP_SHARED, client.device, 4096) == MAP_FAILED);
    CHECK(mmap(NULL, length, PROT_READ, MAP_PRIVATE, client.device, 0) == MAP_FAILED);
    CHECK(mmap(NULL, length, PROT_READ, MAP_SHARED, client.device, (off_t)(99 * length)) == MAP_FAILED);
}

/* Changes a few bytes of a valid argument, so that many tries get past the first check. */
static void mutate(void* bytes, size_t size, uint64_t* random) {
    for (uint64_t changes = next_random(random) % 3; changes > 0; changes--) {
        uint8_t* byte = (uint8_t*)bytes + next_random(random) % size;
        *byte = next_random(random) % 2 ? *byte ^ 1U << next_random(random) % 8 : next_random(random);
    }
}

static void send_random_commands(const struct client* client, uint64_t* random) {
    static struct sepia_count counts[SEPIA_MAX_EVENTS];
    struct sepia_attach attach = {REQUEST(sepia_attach), .pid = getpid()};
    struct sepia_control resume = {REQUEST(sepia_control), .command = SEPIA_RESUME};
    struct sepia_read request = {REQUEST(sepia_read), (uintptr_t)counts, client->config.event_count};
    mutate(&attach.reserved, sizeof attach - offsetof(struct sepia_attach, reserved), random);
    mutate(&resume, sizeof resume, random);
    mutate(&request.event_count, 8, random);
    if (next_random(random) % 8 == 0) request.counts = next_random(random) | 1ULL << 63;
    ioctl(client->device, SEPIA_IOC_ATTACH, &attach);
    ioctl(client->device, SEPIA_IOC_CONTROL, &resume);
    ioctl(client->device, SEPIA_IOC_READ, &request);
}

CASE(seeded_random_arguments_crash_nothing) {
    become(MEMBER);
    uint64_t random = 2024;
    int accepted = 0, refused = 0;
    for (int round = 0; round < 600; round++) {
        struct client client = client_of(instructions(BOTH_MODES, PERIOD), round % 64 * 2);
        add_event(&client, instructions(SEPIA_EVENT_USER, 0));
        client.events[1].group = round % 2;
        client.config.ring_bytes = SEPIA_MIN_RING;
        client.config.stack_bytes = round % 3 * 4096;
        mutate(client.events, 2 * sizeof client.events[0], &random);
        mutate(&client.config, offsetof(struct sepia_config, refusal), &random);
        if (try_configure(&client) != 0) {
            refused++;
            continue;
        }
        accepted++;
        send_random_commands(&client, &random);
        close(client.device);
    }
    printf("%d accepted, %d refused\n", accepted, refused);
    CHECK(accepted > 100 && refused > 100);
}

CASE(a_corrupted_tail_is_an_error_and_costs_only_samples) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), SEPIA_USER_REGS);
    client.config.ring_bytes = SEPIA_MIN_RING;
    pin_to(0);
    const pid_t pid = launch(&client, spin_forever);
    struct sepia_ring_page* page = client.rings[0];
    uint64_t random = 7;
    for (int round = 0; round < 40; round++) {
        page->tail = page->head + next_random(&random) % (4 * SEPIA_MIN_RING) - 2 * SEPIA_MIN_RING;
        memset((char*)page + SEPIA_RING_PAGE, round, SEPIA_MIN_RING);
        sleep_ms(2);
    }
    page->tail = 1ULL << 63;
    struct pollfd watched = {client.device, POLLIN};
    CHECK(poll(&watched, 1, 0) == 1 && watched.revents & POLLERR);
    for (const uint64_t lost = page->lost_samples; page->lost_samples == lost;) sleep_ms(5);

    control(&client, SEPIA_PAUSE);
    page->tail = page->head;
    control(&client, SEPIA_RESUME);
    for (; samples_in(&client, spin_forever) < 10; sleep_ms(5)) drain(&client);
    kill(pid, SIGKILL);
}
