sepia_shim(opencl)
target_link_libraries(sepia_opencl PRIVATE sepia_guest deps::opencl)
