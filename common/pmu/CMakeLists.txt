sepia_library(sepia_pmu sepia_os sepia_text)
