sepia_shim(agent)
target_link_libraries(sepia_agent PRIVATE sepia_python sepia_interpose)
# Its signal handler must call nothing: neither a function that a sanitizer has replaced, nor __tls_get_addr.
target_compile_options(sepia_agent PRIVATE -ffreestanding -ftls-model=initial-exec)
