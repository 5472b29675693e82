# What is loaded into targets. It is never sanitized, as they are not, and must load under glibc 2.17 whichever
# glibc it was built with.
include(CheckCCompilerFlag)
include(CheckLinkerFlag)

# Where a toolchain does the opposite by default, the library needs a GLIBC_ABI_* version that old loaders lack.
check_c_compiler_flag(-mtls-dialect=gnu SEPIA_HAS_TLS_DIALECT)
check_linker_flag(C "LINKER:--fatal-warnings,-z,nopack-relative-relocs" SEPIA_HAS_NOPACK_RELOCATIONS)
check_linker_flag(C "LINKER:--fatal-warnings,-z,nomark-plt" SEPIA_HAS_NOMARK_PLT)

# sepia_runtime_library(NAME TYPE): of the C files in the calling folder.
function(sepia_runtime_library name type)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_library(${name} ${type} ${sources})
    target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
    target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
    # Always -O2, since the agent relies on a tail call to stay out of a new thread's stacks.
    target_compile_options(${name} PRIVATE -O2 ${SEPIA_WARNINGS} -Wno-missing-field-initializers -fvisibility=hidden
                                           -U_FORTIFY_SOURCE
                                           $<$<BOOL:${SEPIA_HAS_TLS_DIALECT}>:-mtls-dialect=gnu>)
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

# sepia_shim(NAME): the target sepia_NAME, which is lib/sepia/libsepia-NAME.so.
function(sepia_shim name)
    set(target sepia_${name})
    sepia_runtime_library(${target} MODULE)
    target_link_options(${target} PRIVATE -Wl,-z,now -Wl,-z,nodelete -Wl,--no-undefined
                        $<$<BOOL:${SEPIA_HAS_NOPACK_RELOCATIONS}>:LINKER:-z,nopack-relative-relocs>
                        $<$<BOOL:${SEPIA_HAS_NOMARK_PLT}>:LINKER:-z,nomark-plt>)
    target_link_libraries(${target} PRIVATE sepia_transport sepia_old_pthread sepia_old_dl)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME sepia-${name}
                                               SKIP_BUILD_RPATH ON # It would lead to the stand-ins.
                                               LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/sepia")
    install(TARGETS ${target} LIBRARY DESTINATION lib/sepia)
endfunction()

sepia_add_subfolders()
install(FILES sepia.h TYPE INCLUDE)
