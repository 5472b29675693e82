/* Spins in `first_phase` until SIGUSR1, and then in `second_phase`.
 * It writes its pid to the file that its first argument names. With a second, it ends after 0.3 s of CPU
 * time. */
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t phase = 1;
static volatile unsigned long turns;

static void move_on(int number) {
    phase = number == SIGUSR1 ? 2 : 3;
}

__attribute__((noinline)) void first_phase(void) {
    while (phase == 1) ++turns;
}

__attribute__((noinline)) void second_phase(void) {
    while (phase == 2) ++turns;
}

int main(int argc, char** argv) {
    signal(SIGUSR1, move_on);
    signal(SIGVTALRM, move_on);
    if (argc > 2) setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 300000}, NULL);
    alarm(600); /* In case a failed test leaves it behind. */
    FILE* file = argc > 1 ? fopen(argv[1], "w") : NULL;
    if (file == NULL) return 2;
    fprintf(file, "%d\n", getpid());
    fclose(file);
    first_phase();
    second_phase();
    return 0;
}
