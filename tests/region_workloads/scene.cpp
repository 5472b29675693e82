// For --region. Each function's comment gives the CPU seconds with it on the stack.
// Usage: scene [PLUGIN | brief | deep]
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string_view>

#include "tests/workloads/burn.h"

namespace art {

struct Scene {
    // 0.2: half of it recursing, and half in another thread.
    KEPT static void render(int depth) {
        if (depth > 0) render(depth - 1);
        burn(0.02);
        STAY();
    }

    // 0.1
    KEPT static void render(const char* /*title*/) {
        burn(0.1);
        STAY();
    }
};

}  // namespace art

// 0.2
KEPT void prepare() {
    burn(0.2);
    STAY();
}

KEPT void never_called() {
    burn(1);
    STAY();
}

__attribute__((always_inline)) static inline void always_inlined() {
    burn(0.001);
    STAY();
}

__attribute__((always_inline, used)) inline void sometimes_inlined() {
    burn(0.001);
    STAY();
}

// More stack than any sample carries lies between the two.
KEPT void far_below() {
    volatile char padding[200 << 10];
    for (size_t index = 0; index < sizeof padding; index += 1024) padding[index] = 0;
    burn(0.1);
    STAY();
}

KEPT void far_above() {
    far_below();
    burn(0.1);
    STAY();
}

int main(int count, char** arguments) {
    const std::string_view mode = count > 1 ? arguments[1] : "";
    always_inlined();
    sometimes_inlined();
    if (mode == "brief") return 0;
    if (mode == "deep") return far_above(), 0;
    if (!mode.empty()) {
        if (fork() != 0) return prepare(), wait(nullptr) < 0 ? 1 : 0;
        reinterpret_cast<void (*)(double)>(dlsym(dlopen(arguments[1], RTLD_NOW), "apply_filter"))(0.2);
        return 0;
    }
    pthread_t thread{};
    pthread_create(
        &thread, nullptr, [](void*) -> void* { return art::Scene::render(4), nullptr; }, nullptr);
    prepare();
    art::Scene::render(4);
    art::Scene::render("title");
    return pthread_join(thread, nullptr);
}
