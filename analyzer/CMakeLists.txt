find_package(nlohmann_json REQUIRED)

sepia_library(sepia_analyzer sepia_pmu sepia_result sepia_os sepia_text)
target_link_libraries(sepia_analyzer PRIVATE nlohmann_json::nlohmann_json)
