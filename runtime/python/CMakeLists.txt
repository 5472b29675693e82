sepia_runtime_library(sepia_python STATIC)
# So that no loop in a signal handler becomes a call to a function that a sanitizer has replaced.
target_compile_options(sepia_python PRIVATE -ffreestanding)
