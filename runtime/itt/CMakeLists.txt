sepia_shim(itt)
# LLVM's OpenMP loads it unasked, and LeakSanitizer 14 can crash on thread-local storage that is allocated later.
target_compile_options(sepia_itt PRIVATE -ftls-model=initial-exec)
