// One thread sleeps with a lock held, and the other spins for it. Then it walks a list, which is work.
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

static pthread_spinlock_t library_lock;
static atomic_int held[2] = {1, 1};

static void wait_until_busy_for(clockid_t clock, long milliseconds) {
    for (struct timespec used = {0, 0}; used.tv_sec * 1000 + used.tv_nsec / 1000000 < milliseconds;
         usleep(2000))
        clock_gettime(clock, &used);
}

__attribute__((noinline)) static void with_pause(void) {
    while (atomic_load(&held[0]) != 0) __builtin_ia32_pause();
}

__attribute__((noinline)) static void with_exchange(void) {
    while (atomic_exchange(&held[1], 1) != 0) {
    }
}

static void* volatile links[4096];

__attribute__((noinline)) static void walk_list(void) {
    for (int index = 0; index < 4095; ++index) links[index] = (void*)&links[index + 1];
    for (int round = 0; round < 15000; ++round) {
        for (void* volatile* link = links; link != NULL;) link = *link;
    }
}

static void* spin(void* unused) {
    pthread_spin_lock(&library_lock);
    with_pause();
    with_exchange();
    walk_list();
    return unused;
}

int main(void) {
    pthread_spin_init(&library_lock, 0);
    pthread_spin_lock(&library_lock);
    pthread_t thread;
    pthread_create(&thread, NULL, spin, NULL);
    clockid_t clock;
    pthread_getcpuclockid(thread, &clock);
    wait_until_busy_for(clock, 100);
    pthread_spin_unlock(&library_lock);
    for (int lock = 0; lock < 2; ++lock) {
        wait_until_busy_for(clock, 200 + 100 * lock);
        held[lock] = 0;
    }
    return pthread_join(thread, NULL);
}
