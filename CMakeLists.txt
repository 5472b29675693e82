cmake_minimum_required(VERSION 3.22)
project(sepia VERSION 0.2.0 DESCRIPTION "CPU profiler for x86-64 Linux" LANGUAGES C CXX)

option(SEPIA_TESTS "Build the tests, their workloads and the benchmarks" OFF)
option(SEPIA_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SEPIA_UNITY "Compile the sources of each folder as one unit, which is faster" ON)
option(SEPIA_WERROR "Make every compiler warning an error" ${SEPIA_TESTS})
option(SEPIA_STATIC_BOOST "Link Boost statically, so that the programs do not depend on its version" ${SEPIA_TESTS})

include(GNUInstallDirs)
include(cmake/settings.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/precompiled.cmake)

add_subdirectory(arch)
add_subdirectory(common)
add_subdirectory(runtime)
add_subdirectory(collector)
add_subdirectory(analyzer)
add_subdirectory(cli)

if(SEPIA_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

include(packaging/install-driver.cmake OPTIONAL)
include(packaging/cpack.cmake)
