# Without a loader to link with, the tests that need these are skipped.
find_library(OPENCL_LOADER OpenCL)
if(OPENCL_LOADER)
    foreach(name offload rare_commands)
        sepia_workload(${name} ${name}.c -g -pthread)
        target_link_libraries(workload_${name} PRIVATE deps::opencl "${OPENCL_LOADER}")
    endforeach()
endif()
