find_package(nlohmann_json REQUIRED)

sepia_unit_tests(analyzer_tests sepia_analyzer nlohmann_json::nlohmann_json rapidcheck)
