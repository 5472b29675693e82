sepia_library(sepia_elf sepia_arch sepia_os deps::elf deps::dw)
