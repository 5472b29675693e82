// Sends messages to the collector. Nothing here takes a lock, keeps a descriptor or changes errno, and
// nothing waits for a collector that has gone.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "runtime/itt/messages.h"

#define EXPORTED __attribute__((visibility("default")))

struct SepiaMessage {
    enum SepiaMessageKind kind;
    uint64_t id;
    uint32_t size;
    uint64_t time;  // 0 is now.
};

// Whether a collector is listening. The first call makes contact.
bool outbox_open(void);

uint64_t outbox_now(void);

// `name` may be null.
void outbox_send(struct SepiaMessage message, const char* name);

// Pause, resume or detach.
void outbox_control(enum SepiaMessageKind kind);

void outbox_begin_task(const char* name);
void outbox_end_task(void);
void outbox_announce_code(const void* start, uint32_t size, const char* name);

// Folds bytes into an id, starting from any other.
uint64_t outbox_hash(uint64_t hash, const void* bytes, size_t size);
