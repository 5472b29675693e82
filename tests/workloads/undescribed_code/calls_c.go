// Works in C, which Go runs on the thread's system stack.
package main

/*
#cgo CFLAGS: -O2 -fno-omit-frame-pointer
#include <time.h>

__attribute__((noinline)) void burn(void) {
	for (clock_t end = clock() + CLOCKS_PER_SEC / 3; clock() < end;)
		for (volatile int i = 0; i < 3000000; i++) {}
}
*/
import "C"

//go:noinline
func inner() { C.burn() }

//go:noinline
func outer() { inner() }

func main() { outer() }
