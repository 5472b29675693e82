# Compiler settings for the whole project.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # There are none, and the scan would read every source twice.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")

# These folders do no work for each sample, and compile a quarter faster at -O1. Not lower: the linker may
# give their copy of a template to hot code.
set(SEPIA_COLD_FOLDERS
    analyzer analyzer/reports cli cli/commands cli/manual cli/parsing cli/vtune collector
    collector/analyses collector/backends/choice collector/doctor collector/import collector/launch
    collector/target common/options)
# But these, in those folders, do.
set(SEPIA_HOT_SOURCES analyzer/reports/run_figures.cpp analyzer/reports/wait_figures.cpp)

set(SEPIA_WARNINGS -Wall -Wextra)
if(SEPIA_WERROR)
    list(APPEND SEPIA_WARNINGS -Werror)
endif()

if(SEPIA_SANITIZE)
    set(CMAKE_CXX_FLAGS_RELEASE "-O0 -g1 -D_GLIBCXX_ASSERTIONS")
    set(SEPIA_SANITIZER_FLAGS -fsanitize=address,undefined -fno-sanitize-recover=all)
endif()

# With a base directory, checkouts at different paths share one cache.
find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_NOHASHDIR=1 "${CCACHE}")
endif()
