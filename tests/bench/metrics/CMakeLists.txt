find_package(nlohmann_json REQUIRED)

add_executable(metrics_bench metrics_bench.cpp)
target_link_libraries(metrics_bench PRIVATE sepia_analyzer sepia_test_support nlohmann_json::nlohmann_json)
sepia_target_settings(metrics_bench)
set_target_properties(metrics_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
