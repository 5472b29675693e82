set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED COMPONENTS program_options)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(sepia ${sources})
target_link_libraries(sepia PRIVATE Boost::program_options sepia_collector sepia_analyzer sepia_finalize sepia_pmu)
target_compile_definitions(sepia PRIVATE SEPIA_VERSION="${PROJECT_VERSION}")
sepia_target_settings(sepia)
set_target_properties(sepia PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

add_custom_command(TARGET sepia POST_BUILD VERBATIM
    COMMAND "${CMAKE_COMMAND}" -E create_symlink sepia "${PROJECT_BINARY_DIR}/bin/collect")

install(TARGETS sepia)
install(FILES "${PROJECT_BINARY_DIR}/bin/collect" TYPE BIN)
