# Finds every library that Sepia uses, and names all that are missing at once, with their packages.
# Found here, they are visible to every folder: as deps::NAME, or by the name that their own CMake package gives.

set(sepia_missing "")

# sepia_require(FOUND WHAT DEBIAN_PACKAGE FEDORA_PACKAGE): FOUND is the name of a variable.
macro(sepia_require found what debian fedora)
    if(NOT ${found})
        string(APPEND sepia_missing "  ${what} (Debian: ${debian}, Fedora: ${fedora})\n")
    endif()
endmacro()

# sepia_find(NAME HEADER FILE... [FOLDER NAME] [LIBRARY NAME...] PACKAGES DEBIAN FEDORA): defines deps::NAME.
# Several files or names are alternatives. FOLDER is where, below an include directory, the header may be.
function(sepia_find name)
    cmake_parse_arguments(PARSE_ARGV 1 the "" FOLDER "HEADER;LIBRARY;PACKAGES")
    add_library(deps::${name} INTERFACE IMPORTED)
    find_path(${name}_INCLUDE_DIR NAMES ${the_HEADER} PATH_SUFFIXES ${the_FOLDER})
    target_include_directories(deps::${name} INTERFACE "${${name}_INCLUDE_DIR}")
    set(found "${${name}_INCLUDE_DIR}")
    if(found AND the_LIBRARY)
        find_library(${name}_LIBRARY NAMES ${the_LIBRARY} NAMES_PER_DIR)
        target_link_libraries(deps::${name} INTERFACE "${${name}_LIBRARY}")
        set(found "${${name}_LIBRARY}")
    endif()
    sepia_require(found ${name} ${the_PACKAGES})
    set(sepia_missing "${sepia_missing}" PARENT_SCOPE)
endfunction()

find_package(Threads REQUIRED)

find_package(fmt 9 CONFIG QUIET)
sepia_require(fmt_FOUND "fmt 9 or later" libfmt-dev fmt-devel)

find_package(nlohmann_json 3 CONFIG QUIET)
sepia_require(nlohmann_json_FOUND "nlohmann_json" nlohmann-json3-dev json-devel)

set(Boost_USE_STATIC_LIBS ${SEPIA_STATIC_BOOST})
find_package(Boost 1.74 CONFIG QUIET COMPONENTS program_options)
if(SEPIA_STATIC_BOOST)
    sepia_require(Boost_FOUND "static Boost 1.74 or later" libboost-program-options-dev boost-static)
else()
    sepia_require(Boost_FOUND "Boost 1.74 or later" libboost-program-options-dev boost-devel)
endif()

sepia_find(deflate HEADER libdeflate.h LIBRARY deflate PACKAGES libdeflate-dev libdeflate-devel)
sepia_find(dw HEADER elfutils/libdw.h LIBRARY dw PACKAGES libdw-dev elfutils-devel)
sepia_find(elf HEADER gelf.h LIBRARY elf PACKAGES libelf-dev elfutils-libelf-devel)
sepia_find(iberty HEADER libiberty/demangle.h demangle.h LIBRARY iberty PACKAGES libiberty-dev binutils-devel)
sepia_find(lzma HEADER lzma.h LIBRARY lzma PACKAGES liblzma-dev xz-devel)
sepia_find(md HEADER md5.h LIBRARY libmd.a md PACKAGES libmd-dev libmd-devel)
sepia_find(opencl HEADER CL/cl_layer.h PACKAGES opencl-c-headers opencl-headers)
sepia_find(protozero HEADER protozero/pbf_writer.hpp PACKAGES libprotozero-dev protozero-devel)
sepia_find(sqlite HEADER sqlite3.h LIBRARY sqlite3 PACKAGES libsqlite3-dev sqlite-devel)
sepia_find(zstd HEADER zstd.h LIBRARY zstd PACKAGES libzstd-dev libzstd-devel)
sepia_find(zydis HEADER Zydis/Zydis.h LIBRARY Zydis PACKAGES libzydis-dev zydis-devel)

# These are opened on first use, so the build needs only their headers.
sepia_find(debuginfod HEADER elfutils/debuginfod.h PACKAGES libdebuginfod-dev elfutils-debuginfod-client-devel)
sepia_find(ipt HEADER intel-pt.h PACKAGES libipt-dev libipt-devel)
sepia_find(ncurses HEADER curses.h FOLDER ncursesw PACKAGES libncurses-dev ncurses-devel)
sepia_find(otf2 HEADER otf2/otf2.h PACKAGES libopen-trace-format2-dev otf2-devel)
sepia_find(pfm HEADER perfmon/pfmlib.h PACKAGES libpfm4-dev libpfm-devel)
sepia_find(traceevent HEADER event-parse.h FOLDER traceevent PACKAGES libtraceevent-dev libtraceevent-devel)

# Each major version of Zydis changes the decoder's calls. It is the top 16 bits of ZYDIS_VERSION.
if(zydis_INCLUDE_DIR)
    file(STRINGS "${zydis_INCLUDE_DIR}/Zydis/Zydis.h" zydis_version REGEX "^#define ZYDIS_VERSION ")
    string(REGEX MATCH "0x[0-9A-Fa-f]+" zydis_version "${zydis_version}")
    math(EXPR zydis_major "${zydis_version} >> 48")
    string(COMPARE EQUAL ${zydis_major} 4 zydis_fits)
    sepia_require(zydis_fits "zydis 4; ${zydis_INCLUDE_DIR} has version ${zydis_major}" libzydis-dev zydis-devel)
endif()

if(SEPIA_TESTS)
    find_package(GTest QUIET)
    sepia_require(GTest_FOUND "GoogleTest, for the tests" libgtest-dev gtest-devel)
    find_package(rapidcheck CONFIG QUIET)
    sepia_require(rapidcheck_FOUND "RapidCheck, for the tests" librapidcheck-dev rapidcheck-devel)
endif()

if(sepia_missing)
    message(FATAL_ERROR "Sepia cannot be built without:\n${sepia_missing}"
                        "Install those packages, or name where they are with -DCMAKE_PREFIX_PATH.")
endif()
