sepia_shim(openmp)
target_link_libraries(sepia_openmp PRIVATE sepia_guest)
target_compile_options(sepia_openmp PRIVATE -ftls-model=initial-exec -fno-lto)
target_link_options(sepia_openmp PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map")
