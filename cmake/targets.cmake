# One target a folder: these functions build every .cpp file under the calling folder.

function(sepia_target_settings target)
    target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}")
    # Designated initializers leave fields at their defaults on purpose.
    target_compile_options(${target} PRIVATE -Wall -Wextra -Werror -Wno-missing-field-initializers
                                             ${SEPIA_SANITIZER_FLAGS})
    target_link_options(${target} PRIVATE ${SEPIA_SANITIZER_FLAGS})
endfunction()

# sepia_library(NAME DEPENDENCY...)
function(sepia_library name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC ${ARGN})
    sepia_target_settings(${name})
endfunction()

# sepia_unit_tests(NAME DEPENDENCY...): a GoogleTest program, run by ctest and built by `unit_tests`.
function(sepia_unit_tests name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
    add_executable(${name} ${sources})
    target_link_libraries(${name} PRIVATE ${ARGN} sepia_test_support GTest::gtest_main)
    sepia_target_settings(${name})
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
