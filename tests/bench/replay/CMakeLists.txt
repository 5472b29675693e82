add_executable(replay_bench replay_bench.cpp)
target_link_libraries(replay_bench PRIVATE sepia_test_replay)
sepia_target_settings(replay_bench)
set_target_properties(replay_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
