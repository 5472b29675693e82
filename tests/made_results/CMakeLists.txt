find_package(nlohmann_json REQUIRED)

foreach(program make_result draw_result)
    add_executable(${program} ${program}.cpp)
    target_link_libraries(${program} PRIVATE sepia_analyzer nlohmann_json::nlohmann_json)
    sepia_target_settings(${program})
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
endforeach()

add_executable(make_mpi_job make_mpi_job.cpp)
target_link_libraries(make_mpi_job PRIVATE sepia_features)
sepia_target_settings(make_mpi_job)
set_target_properties(make_mpi_job PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
