// What the OpenCL layer tells the collector. C and C++.
#pragma once

#include <stdint.h>

enum SepiaOpenclRecord {
    SEPIA_OPENCL_HELLO = 1,  // A loader has taken the layer. No payload.
    SEPIA_OPENCL_QUEUE,      // SepiaOpenclQueue and the device's name, before the queue's first call.
    SEPIA_OPENCL_CALL,       // With a stack: SepiaOpenclCall and its name, before the driver sees it.
    SEPIA_OPENCL_BARE_CALL,  // The same, where there was no room for the stack.
    SEPIA_OPENCL_RETURN,     // SepiaOpenclReturn
    SEPIA_OPENCL_DONE,       // SepiaOpenclDone, some time after the command has ended.
    SEPIA_OPENCL_EXTENSION,  // The name of a function for commands that the program got past the layer.
};

// As result::OffloadKind.
enum SepiaOpenclKind {
    SEPIA_OPENCL_KERNEL,
    SEPIA_OPENCL_TO_DEVICE,
    SEPIA_OPENCL_TO_HOST,
    SEPIA_OPENCL_ON_DEVICE,
    SEPIA_OPENCL_SHARED,
    SEPIA_OPENCL_WAIT,
    SEPIA_OPENCL_BUILD,
};

enum { SEPIA_OPENCL_LONGEST_NAME = 1024 };

struct SepiaOpenclSettings {
    uint64_t lost_calls;
};

struct SepiaOpenclQueue {
    uint64_t device;  // Its handle.
    uint64_t number;  // From 1, within the process.
};

struct SepiaOpenclCall {
    uint64_t id;
    uint64_t queue;     // Its number, or 0.
    uint64_t amount;    // A transfer's bytes, or a kernel's work-items.
    uint64_t unmapped;  // The address whose mapping it ends, or 0.
    uint32_t kind;
    uint32_t blocks;
};

struct SepiaOpenclReturn {
    uint64_t id;
    uint64_t began;   // After the layer's own work. The record's time is the end.
    uint64_t mapped;  // The address at which it mapped its bytes, or 0.
    int64_t status;
};

struct SepiaOpenclDone {
    uint64_t id;
    int64_t status;  // Below 0 where the command failed.
    // By the device's clock. All 0 where it gave none.
    uint64_t queued;
    uint64_t start;
    uint64_t end;
};
