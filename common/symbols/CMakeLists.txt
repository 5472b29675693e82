sepia_library(sepia_symbols sepia_cache sepia_elf sepia_text deps::debuginfod deps::deflate deps::iberty deps::lzma deps::zstd
              ${CMAKE_DL_LIBS})
