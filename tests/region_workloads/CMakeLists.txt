# Programs with regions, tasks and generated code whose CPU times are known by construction.
# The tests themselves build the ITT variant of annotated.c, where Intel's library can be had.

function(sepia_region_workload target output)
    target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
    target_compile_options(${target} PRIVATE -O2 -g -Wall -Wextra -Werror -fomit-frame-pointer)
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
    target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${output} PREFIX "")
endfunction()

add_executable(workload_scene scene.cpp)
sepia_region_workload(workload_scene scene)
add_library(workload_scene_plugin MODULE scene_plugin.c)
sepia_region_workload(workload_scene_plugin scene-plugin)
add_executable(workload_annotated annotated.c)
sepia_region_workload(workload_annotated annotated)
