sepia_library(sepia_collector sepia_elf sepia_symbols sepia_finalize sepia_pmu sepia_result)
set_source_files_properties(describe_run.cpp PROPERTIES COMPILE_DEFINITIONS SEPIA_VERSION="${PROJECT_VERSION}")
