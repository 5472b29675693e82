sepia_library(sepia_cache sepia_os deps::deflate)
