# One precompiled header for all of Sepia's libraries, which saves over a second for each unit.
#
# It is left out under a compiler cache, which could then share nothing between checkouts, and when sources are
# compiled one by one, since that is how a missing include is found, and how clang-tidy reads them.

if(SEPIA_UNITY AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
    add_library(sepia_precompiled OBJECT "${PROJECT_BINARY_DIR}/precompiled.cpp")
    target_link_libraries(sepia_precompiled PRIVATE fmt::fmt Threads::Threads)
    target_precompile_headers(sepia_precompiled PRIVATE "${CMAKE_CURRENT_LIST_DIR}/precompiled.h")
    sepia_target_settings(sepia_precompiled)
endif()

# sepia_precompile(TARGET): for a target with no compiler options but those of sepia_target_settings.
function(sepia_precompile target)
    if(TARGET sepia_precompiled)
        target_link_libraries(${target} PRIVATE fmt::fmt Threads::Threads)
        target_precompile_headers(${target} REUSE_FROM sepia_precompiled)
    endif()
endfunction()
