sepia_workload(embed-python embed.c)
target_link_libraries(workload_embed-python PRIVATE ${CMAKE_DL_LIBS})
sepia_workload(future-python future.c -rdynamic)

add_executable(check_python_lines check_lines.cpp "${PROJECT_SOURCE_DIR}/collector/python/line_table.cpp")
target_include_directories(check_python_lines PRIVATE "${PROJECT_SOURCE_DIR}")
set_target_properties(check_python_lines PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
