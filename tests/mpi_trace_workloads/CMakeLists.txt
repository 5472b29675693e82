# The MPI programs here are compiled by their tests, once for each library, so that this build needs none.
find_package(nlohmann_json REQUIRED)

add_executable(dump_mpi_trace dump_mpi_trace.cpp)
target_link_libraries(dump_mpi_trace PRIVATE sepia_features nlohmann_json::nlohmann_json)
sepia_target_settings(dump_mpi_trace)
set_target_properties(dump_mpi_trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
