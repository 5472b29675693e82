# libtraceevent is loaded on first use, so only its headers are needed here.
pkg_check_modules(TRACEEVENT REQUIRED libtraceevent)
sepia_library(sepia_trace sepia_os sepia_text ${CMAKE_DL_LIBS})
target_include_directories(sepia_trace SYSTEM PRIVATE ${TRACEEVENT_INCLUDE_DIRS})
