// Spends its time in outer > middle > inner, on two threads. Usage: chain CPU_SECONDS
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

static double seconds;

__attribute__((noipa)) unsigned long inner(unsigned long state) {
    for (int step = 0; step < 1000000; ++step) state = state * 31 + (state >> 7);
    return state;
}

__attribute__((noipa)) unsigned long middle(unsigned long state) {
    return inner(state) + 1;
}

__attribute__((noipa)) unsigned long outer(unsigned long state) {
    return middle(state) + 1;
}

static void* work(void* unused) {
    for (unsigned long state = 1; (double)clock() < seconds * CLOCKS_PER_SEC;) state = outer(state);
    return unused;
}

int main(int count, char** words) {
    seconds = count > 1 ? strtod(words[1], NULL) : 1;
    pthread_t other;
    if (pthread_create(&other, NULL, work, NULL) != 0) return 1;
    work(NULL);
    return pthread_join(other, NULL);
}
