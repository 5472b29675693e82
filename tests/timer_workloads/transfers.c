// Spends its time in large blocking calls, and fails unless each is whole and every byte arrives in its
// place. Usage: transfers CASE CPU_SECONDS
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "tests/timer_workloads/expect.h"
#include "tests/workloads/burn.h"

enum { BYTES = 4 << 20, DATAGRAM_BYTES = 50000 };

static char sent[BYTES];
static char received[BYTES];
static const char* name;

static int is(const char* other) {
    return strcmp(name, other) == 0;
}

static struct msghdr in_pieces(char* bytes, struct iovec pieces[4]) {
    pieces[0] = (struct iovec){bytes, 1000};
    pieces[1] = (struct iovec){bytes + 1000, BYTES / 2};
    pieces[2] = (struct iovec){NULL, 0};
    pieces[3] = (struct iovec){bytes + 1000 + BYTES / 2, BYTES / 2 - 1000};
    return (struct msghdr){.msg_iov = pieces, .msg_iovlen = 4};
}

KEPT static ssize_t send_block(int to, int file) {
    struct iovec pieces[4];
    const struct msghdr message = in_pieces(sent, pieces);
    if (is("writev")) return writev(to, pieces, 4);
    if (is("pwritev2")) return pwritev2(to, pieces, 4, -1, 0);
    if (is("send")) return send(to, sent, BYTES, 0);
    if (is("sendmsg")) return sendmsg(to, &message, 0);
    if (is("sendfile")) return sendfile(to, file, &(off_t){0}, BYTES);
    return write(to, sent, BYTES);
}

static ssize_t receive_block(int from) {
    struct iovec pieces[4];
    struct msghdr message = in_pieces(received, pieces);
    if (is("send")) return recv(from, received, BYTES, MSG_WAITALL);
    if (is("sendmsg")) return recvmsg(from, &message, MSG_WAITALL);
    ssize_t done = 0;
    for (ssize_t count = 1; count > 0 && done < BYTES; done += count) {
        // It is ignored, but wakes a thread that is traced.
        if (is("ignored-signals")) kill(getppid(), SIGWINCH);
        EXPECT((count = read(from, received + done, BYTES - done)) >= 0);
    }
    return done;
}

static void receive_all(int from) {
    const ssize_t bytes = is("datagrams") ? DATAGRAM_BYTES : BYTES;
    for (ssize_t count;
         (count = is("datagrams") ? recv(from, received, BYTES, MSG_WAITALL) : receive_block(from));)
        EXPECT(count == bytes && memcmp(received, sent, bytes) == 0);
}

static void on_alarm(int number) {
    (void)number;
}

// Nobody reads the end of the block, so only the signal can end the call.
static void write_until_signal(int ends[2]) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    const pid_t reader = fork();
    if (reader == 0) {
        for (ssize_t done = 0; done < BYTES / 2;) done += read(ends[0], received + done, BYTES / 2 - done);
        kill(getppid(), SIGALRM);
        _exit(memcmp(received, sent, BYTES / 2) != 0);
    }
    const ssize_t count = write(ends[1], sent, BYTES);
    int status = -1;
    EXPECT(waitpid(reader, &status, 0) == reader && status == 0);
    const ssize_t left = count > BYTES / 2 ? read(ends[0], received, BYTES) : 0;
    EXPECT(count == BYTES / 2 + left && memcmp(received, sent + BYTES / 2, left) == 0);
}

static void read_endless_devices(double seconds) {
    const int zeros = open("/dev/zero", O_RDONLY);
    const int noise = open("/dev/urandom", O_RDONLY);
    struct iovec pieces[4];
    in_pieces(received, pieces);
    FOR_CPU_SECONDS(seconds) {
        EXPECT(pread(noise, received, BYTES, 0) == BYTES && readv(noise, pieces, 4) == BYTES);
        EXPECT(preadv(zeros, pieces, 4, 0) == BYTES);
        EXPECT(received[0] == 0 && memcmp(received, received + 1, BYTES - 1) == 0);
    }
}

int main(int argc, char** argv) {
    EXPECT(argc == 3);
    name = argv[1];
    for (size_t index = 0; index < BYTES; ++index) sent[index] = (char)(index ^ index >> 9 ^ index >> 17);
    const int file = memfd_create("block", 0);
    EXPECT(write(file, sent, BYTES) == BYTES);
    int ends[2];
    const int type = is("datagrams") ? SOCK_SEQPACKET : strncmp(name, "send", 4) == 0 ? SOCK_STREAM : 0;
    EXPECT((type != 0 ? socketpair(AF_UNIX, type, 0, ends) : pipe(ends)) == 0);
    if (is("endless-devices")) {
        read_endless_devices(atof(argv[2]));
        return 0;
    }
    if (is("caught-signal")) {
        FOR_CPU_SECONDS(atof(argv[2])) write_until_signal(ends);
        return 0;
    }
    if (fork() == 0) {
        close(ends[1]);
        receive_all(ends[0]);
        return 0;
    }
    close(ends[0]);
    EXPECT(write(STDOUT_FILENO, "ready\n", 6) == 6);
    FOR_CPU_SECONDS(atof(argv[2])) {
        EXPECT(is("datagrams") ? write(ends[1], sent, DATAGRAM_BYTES) == DATAGRAM_BYTES
                               : send_block(ends[1], file) == BYTES);
    }
    close(ends[1]);
    int status = -1;
    EXPECT(wait(&status) > 0 && status == 0);
    EXPECT(write(STDOUT_FILENO, "done\n", 5) == 5);
    return 0;
}
