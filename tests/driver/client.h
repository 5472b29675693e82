/* A small client of /dev/sepia, and the processes that it watches. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "driver/sepia_abi.h"

enum { MAX_CPUS = 2, PERIOD = 100003, BOTH_MODES = SEPIA_EVENT_USER | SEPIA_EVENT_KERNEL };

#define REQUEST(type) .request = {sizeof(struct type), SEPIA_ABI_VERSION}

/* Zero fields of the configuration get a default. */
struct client {
    struct sepia_config config;
    struct sepia_event events[32];
    int device;
    struct sepia_ring_page* rings[MAX_CPUS];
    uint64_t last_time[MAX_CPUS];
    const struct sepia_record** records; /* in time order after finish() */
    size_t record_count;
};

struct sepia_event instructions(uint8_t flags, uint32_t period);
struct client client_of(struct sepia_event event, uint32_t flags);
void add_event(struct client* client, struct sepia_event event);

int try_configure(struct client* client); /* these two return an errno */
int try_attach(const struct client* client, pid_t pid, struct sepia_refusal* refusal);
void configure(struct client* client);
void control(const struct client* client, enum sepia_command command);
void drain(struct client* client);
void finish(struct client* client); /* pauses, drains and sorts */
void close_client(struct client* client);
struct sepia_count read_cpu_count(const struct client* client, int cpu, int event);
struct sepia_count read_count(const struct client* client, int event);

pid_t start(void (*work)(void));
pid_t start_held(void (*work)(void)); /* it begins on SIGCONT */
int wait_for(pid_t pid);
void wait_for_stop(pid_t pid);
pid_t launch(struct client* client, void (*work)(void)); /* configures, attaches and resumes */
void drain_until_exit(struct client* client, pid_t pid);
pid_t profile(struct client* client, void (*work)(void)); /* launch, drain_until_exit, finish */

#define FOR_EACH(client, kind, record_type, name)                               \
    for (size_t index_ = 0; index_ < (client)->record_count; index_++)          \
        for (const struct kind*(name) = (const void*)(client)->records[index_]; \
             (name) && (name)->record.type == SEPIA_RECORD_##record_type; (name) = NULL)

struct sample_parts {
    const uint64_t *values, *kernel_chain, *user_chain; /* each starts with its count */
    const uint64_t* registers;
    const struct sepia_stack* stack;
    const uint64_t* branches; /* also after its count */
};
struct sample_parts parts_of(const struct sepia_sample* sample);
int count_records(const struct client* client, enum sepia_record_type type);
bool is_in(uint64_t address, void (*function)(void));
int samples_in(const struct client* client, void (*function)(void));

/* 120, 60 and 20 million instructions. Each function is under 128 bytes. */
void spin_large(void);
void spin_medium(void);
void spin_small(void);
void spin_forever(void);
void make_system_calls(void);
