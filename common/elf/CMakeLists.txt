sepia_library(sepia_elf sepia_os deps::elf deps::dw)
