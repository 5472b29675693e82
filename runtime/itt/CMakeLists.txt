# Never sanitized: it is loaded into programs that are not.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(sepia_itt MODULE ${sources})
target_include_directories(sepia_itt PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(sepia_itt PRIVATE _GNU_SOURCE)
target_compile_options(sepia_itt PRIVATE -O2 -Wall -Wextra -Werror -Wno-missing-field-initializers -fvisibility=hidden)
target_link_options(sepia_itt PRIVATE -Wl,-z,now -Wl,-z,nodelete -Wl,--no-undefined)
target_link_libraries(sepia_itt PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(sepia_itt PROPERTIES OUTPUT_NAME sepia-itt
                                           LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/sepia")
install(TARGETS sepia_itt LIBRARY DESTINATION lib/sepia)
install(FILES ../sepia.h TYPE INCLUDE)
