// Usage: flaws NAME AMOUNT. Repeats one function for AMOUNT seconds of CPU time, or from 10 on for so many
// rounds. Each flawed one has a mended twin, or else is mended by better flags. A comment that ends in
// "flaw:" and a name marks the line that advice should give.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../workloads/burn.h"

namespace {

constexpr int kLength = 1024;
constexpr int kSide = 512;
constexpr size_t kBlock = 4 << 20;
constexpr size_t kHuge = size_t{24} << 20;

alignas(64) float xs[kLength], ys[kLength], zs[kLength];
alignas(64) unsigned keys[kLength];
alignas(64) float matrix[kSide][kSide], sums[kSide];
char text[8192];
volatile int length = kLength;
volatile float scale = 1.25F;
volatile unsigned sink;
volatile float float_sink;

template <class Type>
Type* escaped(Type* pointer) {
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return pointer;
}

KEPT void axpy(float* __restrict z, const float* x, const float* y, float a, int n) {
    for (int i = 0; i < n; ++i) z[i] = a * x[i] + y[i];  // flaw: axpy
}

KEPT float dot(const float* x, const float* y, int n) {
    float sum = 0;
    for (int i = 0; i < n; ++i) sum += x[i] * y[i];  // flaw: dot
    return sum;
}

// Each turn needs the last, so there is nothing to advise.
KEPT float filter(const float* x, float a, int n) {
    float state = 0;
    for (int i = 0; i < n; ++i) state = state * a + x[i];
    return state;
}

KEPT void divide(float* __restrict z, const float* x, float a, int n) {
    for (int i = 0; i < n; ++i) z[i] = x[i] / a;  // flaw: divide
}

KEPT unsigned modulo(const unsigned* key, unsigned buckets, int n) {
    unsigned slot = 0;
    for (int i = 0; i < n; ++i) slot = (slot * 31 + key[i]) % buckets;  // flaw: modulo
    return slot;
}

KEPT unsigned mask(const unsigned* key, unsigned buckets, int n) {
    unsigned slot = 0;
    for (int i = 0; i < n; ++i) slot = (slot * 31 + key[i]) & (buckets - 1);
    return slot;
}

KEPT void columns() {
    for (int column = 0; column < kSide; ++column) {
        float sum = 0;
        for (const auto& row : matrix) sum += row[column];  // flaw: columns
        sums[column] = sum;
    }
}

KEPT void rows() {
    for (const auto& row : matrix) {
        for (int column = 0; column < kSide; ++column) sums[column] += row[column];
    }
}

KEPT void allocate(bool is_mended) {
    unsigned kept[512];
    for (unsigned i = 0; i < 64; ++i) {
        auto* block =
            is_mended ? kept : static_cast<unsigned*>(calloc(8, sizeof(unsigned)));  // flaw: allocate
        escaped(block)[0] = i;
        sink = mask(keys, 64, 2);
        if (!is_mended) free(block);  // flaw: allocate
    }
}

KEPT void shift(bool is_mended) {
    static unsigned head;
    if (!is_mended) memmove(keys, keys + 1, (length - 1) * sizeof *keys);  // flaw: shift
    keys[is_mended ? head++ % kLength : kLength - 1] = mask(keys, 64, 4);
}

KEPT void scan(char* string) {
    for (size_t i = 0; i < strlen(string); i += 16) string[i] ^= 1;  // flaw: scan
}

KEPT void scan_once(char* string, size_t size) {
    for (size_t i = 0; i < size; i += 16) string[i] ^= 1;
}

KEPT bool parse(unsigned key, bool throws) {
    if (key % 2 != 0 && throws) throw key;  // flaw: fail
    return key % 2 == 0;
}

KEPT void fail(bool is_mended) {
    for (unsigned key = 0; key < 8; ++key) {
        try {
            sink = parse(key, !is_mended) ? mask(keys, 64, 32) : 0;
        } catch (unsigned) {
            sink = 0;
        }
    }
}

KEPT void touch(bool is_mended) {
    static char* block;
    if (block == nullptr || !is_mended)
        block = static_cast<char*>(
            mmap(nullptr, kBlock, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (!is_mended) madvise(block, kBlock, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < kBlock; at += 4096)
        block[at] = static_cast<char>(mask(keys, 64, 16));  // flaw: touch
    if (!is_mended) munmap(block, kBlock);
}

KEPT void receive(size_t piece) {
    static const int file = open("/dev/zero", O_RDONLY);
    static char buffer[1 << 16];
    for (size_t at = 0; at < sizeof buffer; at += piece)
        sink = read(file, buffer + at, piece);  // flaw: receive
    sink = mask(keys, 64, kLength);
}

KEPT unsigned mix(unsigned value, unsigned key) {  // flaw: call
    return (value * 31) ^ key;
}

KEPT unsigned call(const unsigned* key, int n) {
    unsigned value = 0;
    for (int i = 0; i < n; ++i) value = mix(value, key[i]);
    return value;
}

KEPT void pieces(float* __restrict z, const float* x, int count, int width) {
    for (int piece = 0; piece < count; ++piece) {
        for (int i = 0; i < width; ++i) z[piece * width + i] += x[piece * width + i];  // flaw: pieces
    }
}

KEPT void add(float* __restrict z, const float* x, size_t n) {
    for (size_t i = 0; i < n; ++i) z[i] += x[i];  // flaw: stream
}

// Eight passes over two arrays, whole or in blocks that stay in the cache.
KEPT void stream(size_t block) {
    static auto* const both =
        static_cast<float*>(memset(escaped(malloc(2 * kHuge * sizeof(float))), 0, 2 * kHuge * sizeof(float)));
    for (size_t at = 0; at < kHuge; at += block) {
        for (int pass = 0; pass < 8; ++pass) add(both + at, both + kHuge + at, block);
    }
}

const struct {
    const char* name;
    void (*run)();
} kCases[] = {
    {"axpy", [] { axpy(zs, xs, ys, scale, length); }},
    {"dot", [] { float_sink = dot(xs, ys, length); }},
    {"filter", [] { float_sink = filter(xs, 1 / scale, length); }},
    {"divide", [] { divide(zs, xs, scale, length); }},
    {"modulo", [] { sink = modulo(keys, length - 3, length); }},
    {"modulo-mended", [] { sink = mask(keys, length, length); }},
    {"columns", columns},
    {"columns-mended", rows},
    {"allocate", [] { allocate(false); }},
    {"allocate-mended", [] { allocate(true); }},
    {"shift", [] { shift(false); }},
    {"shift-mended", [] { shift(true); }},
    {"scan", [] { scan(text); }},
    {"scan-mended", [] { scan_once(text, sizeof text - 1); }},
    {"fail", [] { fail(false); }},
    {"fail-mended", [] { fail(true); }},
    {"touch", [] { touch(false); }},
    {"touch-mended", [] { touch(true); }},
    {"receive", [] { receive(8); }},
    {"receive-mended", [] { receive(1 << 16); }},
    {"call", [] { sink = call(keys, length); }},
    {"call-mended", [] { sink = mask(keys, length, length); }},
    {"pieces", [] { pieces(zs, xs, length / 11, 11); }},
    {"pieces-mended", [] { pieces(zs, xs, 1, length); }},
    {"stream", [] { stream(kHuge); }},
    {"stream-mended", [] { stream(2048); }},
};

}  // namespace

int main(int argc, char** argv) {
    for (int i = 0; i < kLength; ++i) xs[i] = ys[i] = static_cast<float>(keys[i] = 2654435761U * i) / 1e9F;
    memset(text, 'a', sizeof text - 1);
    for (const auto& [name, run] : kCases) {
        if (argc != 3 || strcmp(name, argv[1]) != 0) continue;
        const double amount = atof(argv[2]);
        if (amount >= 10) {
            for (auto left = static_cast<long>(amount); left > 0; --left) run();
        } else {
            FOR_CPU_SECONDS(amount) {
                for (int round = 0; round < 8; ++round) run();
            }
        }
        return 0;
    }
    return 2;
}
