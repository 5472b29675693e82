// embed LIBRARY ARGUMENT...: works for a while with no Python in it, and then loads and runs one.
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

int main(int count, char** arguments) {
    while (clock() < CLOCKS_PER_SEC / 20) {
    }
    void* library = count > 1 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    int (*run)(int, char**) = library != NULL ? (int (*)(int, char**))dlsym(library, "Py_BytesMain") : NULL;
    if (run == NULL) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    arguments[1] = arguments[0];
    return run(count - 1, arguments + 1) != 0;
}
