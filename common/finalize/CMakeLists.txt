find_library(MESSAGE_DIGESTS NAMES libmd.a md REQUIRED)
sepia_library(sepia_finalize sepia_result sepia_symbols "${MESSAGE_DIGESTS}")
