# glibc 2.34 moved functions from libdl and libpthread into libc, under a new version. Linked with these
# stand-ins, a shim asks for them by their old version and their old library, which every glibc can answer.
# The old version alone would not do: an old loader gives up when the library that was named lacks a symbol.

function(sepia_stand_in name so_version)
    set(versions "${PROJECT_SOURCE_DIR}/arch/${CMAKE_SYSTEM_PROCESSOR}/first_glibc_version.map")
    add_library(sepia_old_${name} SHARED ${name}.c)
    target_compile_options(sepia_old_${name} PRIVATE -ffreestanding -fvisibility=default -fno-lto)
    target_link_options(sepia_old_${name} PRIVATE -nostdlib "LINKER:--version-script=${versions}")
    set_target_properties(sepia_old_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${so_version}
                                                       LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

sepia_stand_in(dl 2)
sepia_stand_in(pthread 0)
