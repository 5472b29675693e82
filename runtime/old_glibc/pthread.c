// The functions that shims take from libpthread.so.0. Only the linker ever sees these.
void pthread_key_create(void) {}
void pthread_once(void) {}
void pthread_setspecific(void) {}
