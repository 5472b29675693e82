// SPDX-License-Identifier: GPL-2.0 OR MIT
// All the BPF programs are one object, so that the kernel's BTF is read once.
#include "collector/backends/bpf/programs/calls.h"
#include "collector/backends/bpf/programs/execs.h"
#include "collector/backends/bpf/programs/samples.h"
#include "collector/backends/bpf/programs/switches.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
