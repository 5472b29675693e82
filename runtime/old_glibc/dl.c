// The functions that shims take from libdl.so.2. Only the linker ever sees these.
void dladdr(void) {}
void dlclose(void) {}
void dlerror(void) {}
void dlopen(void) {}
void dlsym(void) {}
void dlvsym(void) {}
