// With -DLIBRARY, an MPI of one rank and of no known ABI. Without, a program that uses it.
#include <stdio.h>

int MPI_Init(int* count, char*** words);
int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k,
                 long l);

#ifdef LIBRARY
int MPI_Init(int* count, char*** words) {
    return count != NULL || words != NULL;
}

int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k,
                 long l) {
    return printf("%ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld\n", a, b, c, d, e, f, g, h, i, j, k, l);
}
#else
int main(void) {
    for (volatile long spin = 0; spin < 50000000; ++spin) {
    }
    return MPI_Init(NULL, NULL) + MPI_Sendrecv(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12);
}
#endif
