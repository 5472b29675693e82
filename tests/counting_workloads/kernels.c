// Usage: kernels ROUNDS
// Four kernels whose operations and bytes follow from their sizes. Each round calls them as
// tests/e2e/counted_programs.py says.
#include <stdio.h>
#include <stdlib.h>

enum { LENGTH = 8192, SIDE = 256 };

__attribute__((noinline)) void triad(double* restrict a, const double* b, const double* c, double s, long n) {
    for (long i = 0; i < n; ++i) a[i] = b[i] + s * c[i];
}

__attribute__((noinline)) float dot(const float* a, const float* b, long n) {
    float sum = 0;
    for (long i = 0; i < n; ++i) sum += a[i] * b[i];
    return sum;
}

// The strides are not known when it is compiled, so that no load can be saved.
__attribute__((noinline)) void stencil(double* restrict out, const double* in, long near, long far, long n) {
    for (long i = 0; i < n; ++i) out[i] = 0.25 * (in[i - near] + in[i + near] + in[i - far] + in[i + far]);
}

__attribute__((noinline)) void product(double* restrict c, const double* a, const double* b, long n) {
    for (long i = 0; i < n; ++i) {
        for (long k = 0; k < n; ++k) {
            const double factor = a[i * n + k];
            for (long j = 0; j < n; ++j) c[i * n + j] += factor * b[k * n + j];
        }
    }
}

static double x[SIDE * SIDE], y[SIDE * SIDE], z[SIDE * SIDE];
static float u[LENGTH], v[LENGTH];
static volatile long length = LENGTH, side = SIDE, one = 1;

int main(int argc, char** argv) {
    for (int i = 0; i < SIDE * SIDE; ++i) y[i] = z[i] = u[i % LENGTH] = v[i % LENGTH] = (float)(i % 7);
    double sum = 0;
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; --round) {
        for (int call = 0; call < 2000; ++call) {
            triad(x, y, z, call, length);
            sum += dot(u, v, length);
            stencil(x, y + SIDE, one, side, length);
        }
        product(x, y, z, side);
        sum += x[1];
    }
    printf("%.0f\n", sum);
}
