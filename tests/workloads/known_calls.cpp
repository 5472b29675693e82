// known-calls MODE N: makes a known number of system calls, function calls, page faults or sleeps.
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "burn.h"

extern "C" int in_library(int number);

namespace shapes {

KEPT int area(int side) {
    return side * side;
}

KEPT int area(int width, int height) {
    return width * height;
}

}  // namespace shapes

namespace {

constexpr long kPage = 4096;
long count;
volatile int sink;

}  // namespace

// These two fail, on descriptors that are not open. The first never repeats its offset.
KEPT void seek_often() {
    for (long index = 0; index < 3 * count; ++index) lseek(77, index, SEEK_CUR);
}

KEPT void seek_seldom() {
    for (long index = 0; index < count; ++index) lseek(-5, 0, SEEK_SET);
}

KEPT void squares() {
    for (long index = 0; index < count; ++index) sink = shapes::area(sink);
}

KEPT void* rectangles(void*) {
    for (long index = 0; index < 2 * count; ++index) sink = in_library(shapes::area(sink, 2));
    return nullptr;
}

// In the main thread, in another, and in a child.
KEPT void call_functions() {
    squares();
    pthread_t thread;
    if (pthread_create(&thread, nullptr, rectangles, nullptr) != 0) exit(1);
    pthread_join(thread, nullptr);
    const pid_t child = fork();
    if (child < 0) exit(1);
    if (child == 0) {
        squares();
        _exit(0);
    }
    waitpid(child, nullptr, 0);
}

KEPT void touch_pages() {
    void* memory = mmap(nullptr, count * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, count * kPage, MADV_NOHUGEPAGE);
    for (long page = 0; page < count; ++page) static_cast<volatile char*>(memory)[page * kPage + 5] = 1;
    printf("%p\n", memory);
}

KEPT void nap() {
    for (long index = 0; index < count; ++index) usleep(5000);
}

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    count = atol(argv[2]);
    if (strcmp(argv[1], "seek") == 0) {
        seek_often();
        seek_seldom();
    }
    if (strcmp(argv[1], "later") == 0) getchar();
    if (strcmp(argv[1], "call") == 0 || strcmp(argv[1], "later") == 0) call_functions();
    if (strcmp(argv[1], "touch") == 0) touch_pages();
    if (strcmp(argv[1], "nap") == 0) nap();
    while (strcmp(argv[1], "forever") == 0) {
        squares();
        usleep(1000);
    }
    return 0;
}
