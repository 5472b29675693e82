sepia_library(sepia_os sepia_text fmt::fmt Threads::Threads)
