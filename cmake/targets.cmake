# One target a folder: these functions build every .cpp file under the calling folder.

function(sepia_target_settings target)
    target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}")
    # Designated initializers leave fields at their defaults on purpose.
    target_compile_options(${target} PRIVATE ${SEPIA_WARNINGS} -Wno-missing-field-initializers
                                             ${SEPIA_SANITIZER_FLAGS})
    target_link_options(${target} PRIVATE ${SEPIA_SANITIZER_FLAGS})
endfunction()

# Compiles the sources of each folder as one unit. Most of a source's time goes to the headers that all share.
function(sepia_unite target)
    if(NOT SEPIA_UNITY)
        return()
    endif()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
        file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}" "${source}")
        get_filename_component(folder "${path}" DIRECTORY)
        if(path IN_LIST SEPIA_HOT_SOURCES AND CMAKE_BUILD_TYPE STREQUAL Release)
            string(APPEND folder /hot)
        endif()
        string(MAKE_C_IDENTIFIER "${folder}" group)
        set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
        if(folder IN_LIST SEPIA_COLD_FOLDERS AND NOT SEPIA_SANITIZE)
            # On the unit itself, since a source with options of its own is left out of it.
            set(unit "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${group}_cxx.cxx")
            set_source_files_properties("${unit}" PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
        endif()
    endforeach()
endfunction()

# sepia_library(NAME DEPENDENCY...)
function(sepia_library name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC ${ARGN})
    sepia_target_settings(${name})
    sepia_unite(${name})
    sepia_precompile(${name})
endfunction()

# sepia_unit_tests(NAME DEPENDENCY...): a GoogleTest program, run by ctest and built by `unit_tests`.
function(sepia_unit_tests name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
    add_executable(${name} ${sources})
    target_link_libraries(${name} PRIVATE ${ARGN} sepia_test_support GTest::gtest_main)
    sepia_target_settings(${name})
    sepia_unite(${name})
    target_compile_options(${name} PRIVATE -O0) # Test code compiles three times faster so.
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
    add_dependencies(unit_tests ${name})
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                         PROPERTIES TIMEOUT 300 ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

# Adds each folder directly below the calling one that has a CMakeLists.txt.
function(sepia_add_subfolders)
    file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
    foreach(list IN LISTS lists)
        get_filename_component(folder "${list}" DIRECTORY)
        add_subdirectory("${folder}")
    endforeach()
endfunction()

# sepia_embed(TARGET NAME TEXT): `#include "NAME.inc"` gives TEXT as a string literal.
function(sepia_embed target name text)
    file(CONFIGURE OUTPUT "${name}.inc" CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
    target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

# sepia_read(VARIABLE FILE): as file(READ), and the build notices when FILE changes.
function(sepia_read variable file)
    file(READ "${file}" text)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    set(${variable} "${text}" PARENT_SCOPE)
endfunction()

# sepia_workload(NAME SOURCE FLAG...): the flags go to the compiler and the linker alike.
function(sepia_workload name source)
    add_executable(workload_${name} ${source})
    target_compile_options(workload_${name} PRIVATE -O2 ${SEPIA_WARNINGS} -fomit-frame-pointer ${ARGN})
    target_compile_definitions(workload_${name} PRIVATE _GNU_SOURCE)
    target_link_options(workload_${name} PRIVATE ${ARGN})
    set_target_properties(workload_${name} PROPERTIES OUTPUT_NAME ${name}
                          RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/workloads")
endfunction()
