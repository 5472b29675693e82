sepia_shim(mpi)
target_link_libraries(sepia_mpi PRIVATE sepia_guest)
# A stack protector would cost every wrapper a test, for an array that only the compiler fills.
target_compile_options(sepia_mpi PRIVATE -ftls-model=initial-exec -fno-stack-protector)
