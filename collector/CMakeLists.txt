find_library(ZYDIS Zydis REQUIRED)
sepia_library(sepia_collector sepia_elf sepia_symbols sepia_finalize sepia_pmu sepia_result sepia_trace "${ZYDIS}")
add_dependencies(sepia_collector sepia_agent) # The timer backend finds it beside the programs.
set_source_files_properties(describe_run.cpp PROPERTIES COMPILE_DEFINITIONS SEPIA_VERSION="${PROJECT_VERSION}")
add_dependencies(sepia_collector sepia_itt) # Instrumented targets are pointed to it.
