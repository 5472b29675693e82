# The program and the replay test under ThreadSanitizer. Only what several threads share is compiled again. Its
# objects come first, so that the linker keeps their copies of inline functions.
if(SEPIA_SANITIZE)
    return()
endif()

set(shared collection.cpp records/records.cpp session/session.cpp pipeline/*.cpp tracking/*.cpp unwind/*.cpp
           backends/perf/decoder.cpp backends/timer/timer_backend.cpp backends/timer/tracer.cpp ../features/waits/ledger.cpp)
list(TRANSFORM shared PREPEND "${PROJECT_SOURCE_DIR}/collector/")
file(GLOB shared CONFIGURE_DEPENDS ${shared} "${PROJECT_SOURCE_DIR}/common/elf/*.cpp"
                                   "${PROJECT_SOURCE_DIR}/common/finalize/namer.cpp")
add_library(sepia_watched OBJECT ${shared})
target_link_libraries(sepia_watched PUBLIC sepia_collector)
target_compile_options(sepia_watched PRIVATE -O0 -g1 -fsanitize=thread)
target_link_options(sepia_watched INTERFACE -fsanitize=thread)
set_target_properties(sepia_watched PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # They are linted once already.

add_executable(sepia-tsan)
target_link_libraries(sepia-tsan PRIVATE sepia_watched sepia_cli)

add_executable(replay-tsan $<TARGET_OBJECTS:sepia_watched> ../collector/pipeline/replay_test.cpp)
target_link_libraries(replay-tsan PRIVATE sepia_collector sepia_test_replay sepia_test_support GTest::gtest_main)
target_compile_options(replay-tsan PRIVATE -O0 -fsanitize=thread)
target_link_options(replay-tsan PRIVATE -fsanitize=thread)
set_target_properties(sepia-tsan replay-tsan PROPERTIES EXPORT_COMPILE_COMMANDS OFF
                                                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
