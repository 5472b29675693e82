sepia_library(sepia_arch deps::zydis)
