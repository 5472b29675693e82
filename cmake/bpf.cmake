# Compiles the BPF programs into the collector. Where that cannot be done, the BPF backend says what was missing.

set(bpf_source "${PROJECT_SOURCE_DIR}/collector/backends/bpf/programs/programs.bpf.c")

find_program(SEPIA_CLANG NAMES clang DOC "The clang that compiles the BPF programs")
find_path(bpf_INCLUDE_DIR bpf/libbpf_version.h) # It is opened on first use, so the build needs only its headers.

# For BPF, clang neither names the host's architecture nor knows where its <asm/types.h> is.
set(bpf_flags -target bpf -mcpu=v3 -D__${CMAKE_SYSTEM_PROCESSOR}__ -I "${PROJECT_SOURCE_DIR}")
foreach(directory IN LISTS bpf_INCLUDE_DIR CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES)
    list(APPEND bpf_flags -idirafter "${directory}")
endforeach()

set(bpf_missing "")
if(bpf_INCLUDE_DIR)
    file(STRINGS "${bpf_INCLUDE_DIR}/bpf/libbpf_version.h" bpf_version_1 REGEX "^#define LIBBPF_MAJOR_VERSION 1$")
endif()
if(NOT bpf_version_1)
    set(bpf_missing "libbpf 1")
elseif(NOT SEPIA_CLANG)
    set(bpf_missing clang)
else()
    # The programs' first header takes a clang that knows BPF, and Linux's headers of 5.8 or later.
    execute_process(COMMAND "${SEPIA_CLANG}" ${bpf_flags} -fsyntax-only -w -x c
                            "${PROJECT_SOURCE_DIR}/collector/backends/bpf/programs/lanes.h"
                    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(failed)
        set(bpf_missing "a clang and Linux headers that are fit for BPF")
    endif()
endif()

# sepia_add_bpf(TARGET SOURCE...): the sources are those that include libbpf's headers.
function(sepia_add_bpf target)
    if(bpf_missing)
        message(NOTICE "The BPF backend is left out, for want of ${bpf_missing}. It takes clang, and libbpf "
                       "(Debian: libbpf-dev, Fedora: libbpf-devel).")
        set_source_files_properties(${ARGN} PROPERTIES COMPILE_DEFINITIONS "SEPIA_BUILT_WITHOUT=\"${bpf_missing}\"")
        return()
    endif()
    set(object "${CMAKE_CURRENT_BINARY_DIR}/programs.bpf.o")
    # The verifier takes only optimised code, and BTF comes with -g.
    add_custom_command(OUTPUT "${object}" DEPENDS "${bpf_source}" DEPFILE "${object}.d" VERBATIM
        COMMAND "${SEPIA_CLANG}" ${bpf_flags} -O2 -g ${SEPIA_WARNINGS} "-ffile-prefix-map=${PROJECT_SOURCE_DIR}=."
                -fno-stack-protector -MD -MF "${object}.d" -c "${bpf_source}" -o "${object}")
    file(CONFIGURE OUTPUT bpf_object.c @ONLY CONTENT [[
__asm__(".pushsection .rodata; .balign 8; .globl sepia_bpf_object, sepia_bpf_object_end\n"
        "sepia_bpf_object: .incbin \"@object@\"\n"
        "sepia_bpf_object_end: .popsection");
]])
    add_library(sepia_bpf_object STATIC "${CMAKE_CURRENT_BINARY_DIR}/bpf_object.c")
    set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/bpf_object.c" PROPERTIES OBJECT_DEPENDS "${object}")
    target_link_libraries(${target} PRIVATE sepia_bpf_object)
    target_include_directories(${target} SYSTEM PRIVATE "${bpf_INCLUDE_DIR}")
endfunction()
