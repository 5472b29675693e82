sepia_library(sepia_collector sepia_elf sepia_symbols sepia_finalize sepia_pmu sepia_result sepia_trace)
add_dependencies(sepia_collector sepia_agent) # The timer backend finds it beside the programs.
add_dependencies(sepia_collector sepia_itt) # Instrumented targets are pointed to it.
sepia_add_bpf(sepia_collector backends/bpf/kernel_types.cpp backends/bpf/library.cpp)
