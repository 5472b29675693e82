add_executable(unwind_bench unwind_bench.cpp)
target_link_libraries(unwind_bench PRIVATE sepia_test_replay)
sepia_target_settings(unwind_bench)
set_target_properties(unwind_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
