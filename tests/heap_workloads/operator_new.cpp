// Each form of operator new and delete, and jemalloc's own calls where that is loaded.
#include <cstdlib>
#include <memory>
#include <new>
#include <string>
#include <vector>

extern "C" {
[[gnu::weak]] void* mallocx(size_t size, int flags);
[[gnu::weak]] void* rallocx(void* block, size_t size, int flags);
[[gnu::weak]] void sdallocx(void* block, size_t size, int flags);
}

constexpr size_t kMebibyte = 1 << 20;

struct alignas(256) Aligned {
    char bytes[3 * kMebibyte];
};
struct Plain {
    char bytes[kMebibyte];
};

void* volatile kept;

[[gnu::noinline]] Plain* by_new() {
    return new Plain;
}
[[gnu::noinline]] char* by_array() {
    return new char[2 * kMebibyte];
}
[[gnu::noinline]] Aligned* by_aligned() {
    return new Aligned;
}
[[gnu::noinline]] char* by_nothrow() {
    return new (std::nothrow) char[4 * kMebibyte];
}
[[gnu::noinline]] void by_vector(std::vector<char>& bytes) {
    bytes.reserve(5 * kMebibyte);
}
[[gnu::noinline]] void* by_mallocx() {
    return mallocx(6 * kMebibyte, 0);
}
[[gnu::noinline]] void* by_rallocx(void* old) {
    return rallocx(old, 7 * kMebibyte, 0);
}
[[gnu::noinline]] char* by_small() {
    return new char[100];
}

// Each site allocates twice, and frees once.
int main() {
    try {
        volatile size_t too_much = SIZE_MAX / 4;
        kept = ::operator new(too_much);
        return 1;
    } catch (const std::bad_alloc&) {
    }
    for (const bool keeps : {false, true}) {
        Plain* plain = by_new();
        char* array = by_array();
        Aligned* aligned = by_aligned();
        char* unthrown = by_nothrow();
        char* small = by_small();
        auto bytes = std::make_unique<std::vector<char>>();
        by_vector(*bytes);
        void* extended = mallocx != nullptr ? by_rallocx(by_mallocx()) : nullptr;
        if (keeps) {
            kept = bytes.release();
            break;
        }
        delete plain;
        delete[] array;
        delete aligned;
        delete[] unthrown;
        delete[] small;
        if (extended != nullptr) sdallocx(extended, 7 * kMebibyte, 0);
    }
    return 0;
}
