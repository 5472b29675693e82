sepia_library(sepia_trace sepia_os sepia_text ${CMAKE_DL_LIBS})
target_link_libraries(sepia_trace PRIVATE deps::traceevent)
