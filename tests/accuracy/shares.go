// Spends 60, 30 and 10% of its time in three functions, on two goroutines. Usage: shares CPU_SECONDS
package main

import (
	"os"
	"strconv"
	"syscall"
)

func spin(state, count uint64) uint64 {
	for ; count > 0; count-- {
		state = (state ^ state>>7) * 0x9e3779b97f4a7c15
	}
	return state
}

// These three keep no frame, so a walk by frame pointers would skip their callers.
//
//go:noinline
func sixty(state, unit uint64) uint64 { return spin(state, 6*unit) }

//go:noinline
func thirty(state, unit uint64) uint64 { return spin(state, 3*unit) }

//go:noinline
func ten(state, unit uint64) uint64 { return spin(state, unit) }

//go:noinline
func call_sixty(state, unit uint64) uint64 { return sixty(state, unit) | 1 }

//go:noinline
func call_thirty(state, unit uint64) uint64 { return thirty(state, unit) | 1 }

//go:noinline
func call_ten(state, unit uint64) uint64 { return ten(state, unit) | 1 }

//go:noinline
func work(state uint64, seconds float64) uint64 {
	var usage syscall.Rusage
	for float64(usage.Utime.Nano()) < seconds*1e9 {
		unit := 200000 + state%200000
		state = call_ten(call_thirty(call_sixty(state, unit), unit), unit)
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
	return state
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	other := make(chan uint64)
	go func() { other <- work(1, seconds) }()
	println(work(3, seconds) + <-other)
}
