# Never sanitized: it is loaded into programs that are not.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(sepia_agent MODULE ${sources})
target_include_directories(sepia_agent PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(sepia_agent PRIVATE _GNU_SOURCE)
# Always -O2, since a new thread's start relies on a tail call to stay out of its stacks. Freestanding, so that
# no loop in the signal handler becomes a call to a function that a sanitizer has replaced.
target_compile_options(sepia_agent PRIVATE -O2 -Wall -Wextra -Werror -ffreestanding -fvisibility=hidden
                                           -ftls-model=initial-exec -U_FORTIFY_SOURCE)
target_link_options(sepia_agent PRIVATE -Wl,-z,now -Wl,-z,nodelete -Wl,--no-undefined)
target_link_libraries(sepia_agent PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(sepia_agent PROPERTIES OUTPUT_NAME sepia-agent
                                             LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/sepia")
install(TARGETS sepia_agent LIBRARY DESTINATION lib/sepia)
