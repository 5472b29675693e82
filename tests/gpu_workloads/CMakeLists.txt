# Without a loader to link with, the tests that need this are skipped.
find_library(OPENCL_LOADER OpenCL)
if(OPENCL_LOADER)
    sepia_workload(offload offload.c -g -pthread)
    target_link_libraries(workload_offload PRIVATE deps::opencl "${OPENCL_LOADER}")
endif()
