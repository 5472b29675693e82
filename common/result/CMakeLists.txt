pkg_check_modules(RESULT_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL sqlite3 libzstd)
sepia_library(sepia_result sepia_os sepia_text PkgConfig::RESULT_LIBRARIES)
target_compile_definitions(sepia_result PRIVATE SEPIA_VERSION="${PROJECT_VERSION}")
