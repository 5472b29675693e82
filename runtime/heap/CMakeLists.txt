sepia_shim(heap)
target_link_libraries(sepia_heap PRIVATE sepia_python sepia_interpose)
# The compiler must know nothing of malloc, and __tls_get_addr would call it.
target_compile_options(sepia_heap PRIVATE -ffreestanding -ftls-model=initial-exec)
