sepia_library(sepia_features sepia_collector sepia_analyzer)
add_dependencies(sepia_features sepia_opencl)
add_dependencies(sepia_features sepia_heap) # memory-consumption preloads it.
add_dependencies(sepia_features sepia_openmp)
add_dependencies(sepia_features sepia_mpi)
target_link_libraries(sepia_features PRIVATE deps::ipt deps::ncurses deps::otf2)
