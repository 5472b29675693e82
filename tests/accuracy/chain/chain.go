// Spends its time in outer > middle > inner. Usage: chain CPU_SECONDS
package main

import (
	"os"
	"strconv"
	"syscall"
)

//go:noinline
func inner(state uint64) uint64 {
	for step := 0; step < 1000000; step++ {
		state = state*31 + state>>7
	}
	return state
}

//go:noinline
func middle(state uint64) uint64 { return inner(state) + 1 }

//go:noinline
func outer(state uint64) uint64 { return middle(state) + 1 }

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	var usage syscall.Rusage
	for state := uint64(1); float64(usage.Utime.Nano()) < seconds*1e9; state = outer(state) {
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}
