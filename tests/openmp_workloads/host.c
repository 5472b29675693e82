// Has no OpenMP itself. Usage: host STEP..., each one of now:LIBRARY, lazy:LIBRARY, global:LIBRARY,
// call:FUNCTION and probe.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

extern void omp_set_lock(void*) __attribute__((weak));

int main(int argc, char** argv) {
    void* libraries[16];
    int count = 0;
    for (int index = 1; index < argc; ++index) {
        const char* step = argv[index];
        if (strcmp(step, "probe") == 0) {
            printf("probe %d\n", omp_set_lock != NULL || dlsym(RTLD_DEFAULT, "GOMP_parallel") != NULL);
            continue;
        }
        const char* name = strchr(step, ':') + 1;
        if (*step != 'c') {
            libraries[count] =
                dlopen(name, *step == 'l' ? RTLD_LAZY : RTLD_NOW | (*step == 'g' ? RTLD_GLOBAL : 0));
            if (libraries[count++] == NULL) return puts(dlerror()), 1;
            continue;
        }
        for (int library = 0; library < count; ++library) {
            int (*function)(void) = (int (*)(void))dlsym(libraries[library], name);
            if (function != NULL) printf("%s %d\n", name, function());
        }
    }
    return 0;
}
