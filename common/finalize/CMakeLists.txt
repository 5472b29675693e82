sepia_library(sepia_finalize sepia_result sepia_symbols deps::md)
