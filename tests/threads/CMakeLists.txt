# The program and the replay test under ThreadSanitizer. The folders whose code runs on several threads are
# compiled again, each whole. Their objects come first, so that the linker keeps their copies of inline functions.
if(SEPIA_SANITIZE)
    return()
endif()

sepia_instrumented(sepia_watched
    ./collector/*.cpp collector/backends/perf/*.cpp collector/backends/timer/*.cpp collector/pipeline/*.cpp
    collector/records/*.cpp collector/session/*.cpp collector/tracking/*.cpp collector/unwind/*.cpp
    collector/ledgers/*.cpp collector/stacks/*.cpp collector/stages/*.cpp collector/tables/*.cpp
    collector/perf_records/*.cpp collector/transport/*.cpp
    common/elf/*.cpp common/finalize/*.cpp common/symbols/*.cpp features/*.cpp)
target_link_libraries(sepia_watched PUBLIC sepia_features)
target_compile_options(sepia_watched PRIVATE -O0 -g1 -fsanitize=thread)
target_link_options(sepia_watched INTERFACE -fsanitize=thread)

add_executable(sepia-tsan)
target_link_libraries(sepia-tsan PRIVATE sepia_watched sepia_cli)

add_executable(replay-tsan $<TARGET_OBJECTS:sepia_watched> ../collector/pipeline/replay_test.cpp)
target_link_libraries(replay-tsan PRIVATE sepia_features sepia_test_replay sepia_test_support GTest::gtest_main)
target_compile_options(replay-tsan PRIVATE -O0 -fsanitize=thread)
target_link_options(replay-tsan PRIVATE -fsanitize=thread)
set_target_properties(sepia-tsan replay-tsan PROPERTIES EXPORT_COMPILE_COMMANDS OFF
                                                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
