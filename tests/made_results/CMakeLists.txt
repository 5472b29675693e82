find_package(nlohmann_json REQUIRED)

add_executable(make_result make_result.cpp)
target_link_libraries(make_result PRIVATE sepia_analyzer nlohmann_json::nlohmann_json)
sepia_target_settings(make_result)
set_target_properties(make_result PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
