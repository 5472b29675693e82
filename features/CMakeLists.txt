sepia_library(sepia_features sepia_collector sepia_analyzer)
add_dependencies(sepia_features sepia_heap) # memory-consumption preloads it.
