file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(sepia_cli OBJECT ${sources})
target_link_libraries(sepia_cli PUBLIC Boost::program_options sepia_features sepia_collector sepia_analyzer sepia_finalize sepia_pmu)
target_compile_definitions(sepia_cli PRIVATE SEPIA_VERSION="${PROJECT_VERSION}")
sepia_target_settings(sepia_cli)
sepia_unite(sepia_cli)
sepia_precompile(sepia_cli)

add_executable(sepia)
target_link_libraries(sepia PRIVATE sepia_cli)
sepia_target_settings(sepia)
set_target_properties(sepia PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

add_custom_command(TARGET sepia POST_BUILD VERBATIM
    COMMAND "${CMAKE_COMMAND}" -E create_symlink sepia "${PROJECT_BINARY_DIR}/bin/collect")

install(TARGETS sepia)
install(FILES "${PROJECT_BINARY_DIR}/bin/collect" TYPE BIN)

# The program writes its own manual pages, from the tables that parse its options.
set(pages "${PROJECT_BINARY_DIR}/share/man/man1")
add_custom_command(TARGET sepia POST_BUILD VERBATIM WORKING_DIRECTORY "${PROJECT_BINARY_DIR}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${pages}"
    COMMAND bin/sepia --man-page > share/man/man1/sepia.1
    COMMAND bin/collect --man-page > share/man/man1/collect.1)
install(FILES "${pages}/sepia.1" "${pages}/collect.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")

set(completion "${PROJECT_SOURCE_DIR}/packaging/completion")
foreach(program sepia collect)
    install(FILES "${completion}/sepia.bash" RENAME ${program}
            DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
endforeach()
# Debian's zsh looks in the first under /usr, and in the second under /usr/local.
foreach(folder vendor-completions site-functions)
    install(FILES "${completion}/sepia.zsh" RENAME _sepia DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/${folder}")
endforeach()
