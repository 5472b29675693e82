find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# sepia_instrumented(NAME PATTERN...): objects of Sepia's own sources, to be compiled again with a sanitizer.
# A pattern also matches in the folders below, unless it starts with "./".
function(sepia_instrumented name)
    foreach(pattern IN LISTS ARGN)
        set(search GLOB_RECURSE)
        if(pattern MATCHES "^\\./(.*)")
            set(search GLOB)
            set(pattern "${CMAKE_MATCH_1}")
        endif()
        file(${search} found CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${pattern}")
        if(NOT found)
            message(FATAL_ERROR "No source is ${pattern}. If it has moved, give its new place in this list.")
        endif()
        list(APPEND sources ${found})
    endforeach()
    add_library(${name} OBJECT ${sources})
    target_link_libraries(${name} PUBLIC sepia_collector)
    set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # They are linted once already.
    sepia_unite(${name})
endfunction()

add_custom_target(unit_tests)
sepia_add_subfolders()
