sepia_runtime_library(sepia_guest OBJECT)
# __tls_get_addr may allocate, and a preloaded library always finds room in the static block.
target_compile_options(sepia_guest PRIVATE -ftls-model=initial-exec)
target_link_libraries(sepia_guest INTERFACE sepia_python sepia_interpose)
