// Rare long waits and stalls among many short ones, in known functions. Each mode prints what it timed
// itself. Usage: latency reads ROUNDS FIFO | mutex | semaphore | convoy | loop | tasks | transfers FILE
// SOCKET
#include <arpa/inet.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "../../runtime/sepia.h"
#include "../workloads/burn.h"

#define REQUIRE(condition)      \
    do {                        \
        if (!(condition)) {     \
            perror(#condition); \
            exit(1);            \
        }                       \
    } while (0)

pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
sem_t table_turn;
static int uses_semaphore;
static int requests[2], replies[2];
static long rounds;
static const char* fifo;

static pthread_t start(const char* name, void* (*work)(void*)) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, work, NULL) == 0);
    pthread_setname_np(thread, name);
    return thread;
}

// Each has a queue of its own, as a shared lock would be truly contended while they start.
KEPT void* await_work(void* unused) {
    pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&queue_lock);
    while (pthread_cond_wait(&queue_filled, &queue_lock) == 0) {
    }
    return unused;
}

KEPT void* await_events(void* unused) {
    struct epoll_event event;
    const int events = epoll_create1(0);
    REQUIRE(events >= 0);
    for (;;) epoll_wait(events, &event, 1, -1);
    return unused;
}

// They are still parked when the process exits.
static void start_idle_threads(void) {
    for (int index = 0; index < 16; ++index) start("idler", index % 2 == 0 ? await_work : await_events);
}

KEPT void send_reply(int descriptor) {
    REQUIRE(write(descriptor, "", 1) == 1);
}

// After a request, so that no reply is there before it is awaited.
KEPT void* feed(void* unused) {
    const int descriptor = open(fifo, O_RDWR);
    char is_slow;
    while (read(requests[0], &is_slow, 1) == 1) {
        usleep(is_slow ? 50000 : 1000);
        send_reply(descriptor);
    }
    return unused;
}

KEPT double read_reply(int descriptor) {
    char byte;
    const double began = monotonic_seconds();
    REQUIRE(read(descriptor, &byte, 1) == 1);
    return monotonic_seconds() - began;
}

// `rounds` waits of 1 ms and three of 50 ms. Prints the seconds of each.
static void reads(void) {
    REQUIRE(mkfifo(fifo, 0600) == 0 && pipe(requests) == 0);
    const int descriptor = open(fifo, O_RDWR);
    start_idle_threads();
    start("feeder", feed);
    for (long round = 1; round <= rounds + 3; ++round) {
        const char is_slow = round % (rounds / 3) == 0;
        REQUIRE(write(requests[1], &is_slow, 1) == 1);
        printf("%f\n", read_reply(descriptor));
    }
    unlink(fifo);
}

ALWAYS_INLINE void take_table(void) {
    uses_semaphore ? sem_wait(&table_turn) : pthread_mutex_lock(&table_lock);
}

ALWAYS_INLINE void leave_table(void) {
    uses_semaphore ? sem_post(&table_turn) : pthread_mutex_unlock(&table_lock);
}

KEPT void* look_up(void* unused) {
    const double began = monotonic_seconds();
    take_table();
    printf("look_up %f\n", monotonic_seconds() - began);
    leave_table();
    return unused;
}

KEPT void rebuild_table(void) {
    FOR_CPU_SECONDS(0.2) SPIN(100000);
}

KEPT void* save_table(void* unused) {
    take_table();
    usleep(600000);
    leave_table();
    return unused;
}

// Once as many threads of this process as that are in a futex.
static void await_waiters(int count) {
    for (int found = 0; found < count; usleep(1000)) {
        glob_t threads;
        REQUIRE(glob("/proc/self/task/*/syscall", 0, NULL, &threads) == 0);
        found = 0;
        for (size_t index = 0; index < threads.gl_pathc; ++index) {
            FILE* file = fopen(threads.gl_pathv[index], "r");
            long call;
            found += file != NULL && fscanf(file, "%ld", &call) == 1 && call == SYS_futex;
            if (file != NULL) fclose(file);
        }
        globfree(&threads);
    }
}

// The reader waits while this thread runs for 200 ms.
static void held(void) {
    sem_init(&table_turn, 0, 1);
    take_table();
    const pthread_t reader = start("reader", look_up);
    await_waiters(1);
    rebuild_table();
    leave_table();
    pthread_join(reader, NULL);
}

// The reader finds the lock with this thread, but waits far longer for the one that is ahead of it in line.
static void convoy(void) {
    take_table();
    const pthread_t saver = start("saver", save_table);
    await_waiters(1);
    const pthread_t reader = start("reader", look_up);
    await_waiters(2);
    usleep(100000);
    leave_table();
    pthread_join(saver, NULL);
    pthread_join(reader, NULL);
}

KEPT void* ask(void* unused) {
    for (int round = 0; round < 300; ++round) {
        char is_slow = round == 200;
        usleep(500);
        REQUIRE(write(requests[1], &is_slow, 1) == 1 && read(replies[0], &is_slow, 1) == 1);
    }
    close(requests[1]);
    return unused;
}

KEPT void slow_command(void) {
    const double began = monotonic_seconds();
    FOR_CPU_SECONDS(0.15) SPIN(100000);
    printf("slow_command %f\n", monotonic_seconds() - began);
}

KEPT void serve(void) {
    REQUIRE(pipe(requests) == 0 && pipe(replies) == 0);
    struct epoll_event event = {.events = EPOLLIN};
    const int events = epoll_create1(0);
    REQUIRE(epoll_ctl(events, EPOLL_CTL_ADD, requests[0], &event) == 0);
    start("client", ask);
    char is_slow;
    while (epoll_wait(events, &event, 1, -1) == 1 && read(requests[0], &is_slow, 1) == 1) {
        if (is_slow) slow_command();
        send_reply(replies[1]);
    }
}

KEPT void parse_request(void) {
    FOR_CPU_SECONDS(0.0005) SPIN(10000);
}

KEPT void fetch_missing(void) {
    usleep(300000);
    STAY();
}

// Of 200 requests, one also runs for 150 ms, and one waits for 300.
static void tasks(void) {
    for (int request = 0; request < 200; ++request) {
        sepia_task_begin("request");
        parse_request();
        if (request == 50) slow_command();
        if (request == 150) fetch_missing();
        sepia_task_end();
    }
}

static int listener;

KEPT void* answer_late(void* unused) {
    const int connection = accept(listener, NULL, NULL);
    for (int reply = 0; reply < 2; ++reply) {
        usleep(150000);
        REQUIRE(write(connection, "0123456789", 10) == 10);
    }
    return unused;
}

// Waits once in a read and once in a poll, for 10 bytes each.
KEPT void call_up(struct sockaddr* address, socklen_t size) {
    listener = socket(address->sa_family, SOCK_STREAM, 0);
    REQUIRE(bind(listener, address, size) == 0 && listen(listener, 1) == 0);
    REQUIRE(getsockname(listener, address, &size) == 0);
    const pthread_t server = start("server", answer_late);
    struct pollfd connection = {socket(address->sa_family, SOCK_STREAM, 0), POLLIN, 0};
    char reply[10];
    REQUIRE(connect(connection.fd, address, size) == 0 && recv(connection.fd, reply, 10, 0) == 10);
    REQUIRE(poll(&connection, 1, -1) == 1 && recv(connection.fd, reply, 10, 0) == 10);
    pthread_join(server, NULL);
    close(connection.fd);
}

// Writes 100 blocks of 4096 bytes and reads 50. Prints the port that it called.
static void transfers(const char* file, const char* socket_path) {
    static char block[4096];
    const int descriptor = open(file, O_RDWR | O_CREAT | O_EXCL, 0600);
    for (int index = 0; index < 100; ++index) REQUIRE(write(descriptor, block, sizeof block) == sizeof block);
    for (int index = 0; index < 50; ++index)
        REQUIRE(pread(descriptor, block, sizeof block, 0) == sizeof block);
    close(descriptor);
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    call_up((struct sockaddr*)&loopback, sizeof loopback);
    printf("port %d\n", ntohs(loopback.sin_port));
    struct sockaddr_un local = {.sun_family = AF_UNIX};
    snprintf(local.sun_path, sizeof local.sun_path, "%s", socket_path);
    call_up((struct sockaddr*)&local, sizeof local);
}

int main(int argc, char** argv) {
    const char* mode = argc > 1 ? argv[1] : "";
    uses_semaphore = strcmp(mode, "semaphore") == 0;
    if (strcmp(mode, "reads") == 0 && argc == 4 && (rounds = strtol(argv[2], NULL, 10)) >= 12) {
        fifo = argv[3];
        reads();
    } else if (strcmp(mode, "mutex") == 0 || uses_semaphore) {
        held();
    } else if (strcmp(mode, "convoy") == 0) {
        convoy();
    } else if (strcmp(mode, "loop") == 0) {
        serve();
    } else if (strcmp(mode, "tasks") == 0) {
        tasks();
    } else if (strcmp(mode, "transfers") == 0 && argc == 4) {
        transfers(argv[2], argv[3]);
    } else {
        return 2;
    }
    return 0;
}
