sepia_library(sepia_result sepia_os sepia_text deps::sqlite deps::zstd)
target_compile_definitions(sepia_result PRIVATE SEPIA_VERSION="${PROJECT_VERSION}")
