sepia_library(sepia_text fmt::fmt)
