sepia_library(sepia_os fmt::fmt Threads::Threads)
