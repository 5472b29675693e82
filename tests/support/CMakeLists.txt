sepia_library(sepia_test_support sepia_os)
set_source_files_properties(paths.cpp PROPERTIES COMPILE_DEFINITIONS
    "SEPIA_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";SEPIA_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")
