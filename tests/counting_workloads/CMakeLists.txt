# Programs whose calls, trips, operations and bytes are known. The tests compile kernels.c themselves.
sepia_workload(counted "counted.cpp" -g -pthread -fnon-call-exceptions)
sepia_workload(counted-fixed "counted.cpp" -fno-pie -no-pie -pthread -fnon-call-exceptions)
sepia_workload(counted-by-hand "by_hand.c" -pthread)
sepia_workload(counted-family "family.c" -g -pthread)
target_link_libraries(workload_counted-family PRIVATE ${CMAKE_DL_LIBS})
sepia_workload(counted-plugin.so "family.c" -g -shared -fPIC -DPLUGIN)
sepia_workload(counted-segment.so "family.c" -shared -fPIC -DPLUGIN -DTAKES_GS)
