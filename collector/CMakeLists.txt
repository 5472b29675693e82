sepia_library(sepia_collector sepia_elf sepia_symbols sepia_finalize sepia_pmu sepia_result sepia_trace)
file(GLOB waits "${PROJECT_SOURCE_DIR}/features/waits/*.cpp")
target_sources(sepia_collector PRIVATE ${waits})
sepia_unite(sepia_collector)
add_dependencies(sepia_collector sepia_agent) # The timer backend finds it beside the programs.
add_dependencies(sepia_collector sepia_itt) # Instrumented targets are pointed to it.
