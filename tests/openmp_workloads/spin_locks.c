// One thread sleeps with a lock held, and the other spins for it. Then it walks a list, which is work.
// It prints the CPU time of each spin.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static pthread_spinlock_t library_lock;
static atomic_int held[2] = {1, 1};

static double seconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// From now, so that a release that came late takes nothing from the next spin.
static void let_it_spin(clockid_t clock) {
    for (const double end = seconds(clock) + 0.1; seconds(clock) < end;) usleep(2000);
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
    const double locked = seconds(CLOCK_THREAD_CPUTIME_ID);
    with_pause();
    const double paused = seconds(CLOCK_THREAD_CPUTIME_ID);
    with_exchange();
    printf("pthread_spin_lock %f\nwith_pause %f\nwith_exchange %f\n", locked, paused - locked,
           seconds(CLOCK_THREAD_CPUTIME_ID) - paused);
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
    let_it_spin(clock);
    pthread_spin_unlock(&library_lock);
    for (int lock = 0; lock < 2; ++lock) {
        let_it_spin(clock);
        held[lock] = 0;
    }
    return pthread_join(thread, NULL);
}
