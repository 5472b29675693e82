// Usage: blas_product ROUNDS
// Multiplies two matrices of 1000 by 1000 with OpenBLAS, which is 2,000,000,000 operations a round.
#include <stdio.h>
#include <stdlib.h>

void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*,
            const int*, const double*, const int*, const double*, double*, const int*);

enum { SIDE = 1000 };

static double a[SIDE * SIDE], b[SIDE * SIDE], c[SIDE * SIDE];

int main(int argc, char** argv) {
    const int side = SIDE;
    const double one = 1;
    for (int i = 0; i < SIDE * SIDE; ++i) b[i] = (a[i] = i % 7) + i % 3;
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; --round)
        dgemm_("N", "N", &side, &side, &side, &one, a, &side, b, &side, &one, c, &side);
    double sum = 0;
    for (int i = 0; i < SIDE * SIDE; ++i) sum += c[i] * (i % 5);
    printf("%.0f\n", sum);
}
