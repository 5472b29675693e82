# One libFuzzer program for each NAME_fuzz.cpp, built by `fuzzers`. Only the parsers below are compiled again,
# with clang and its sanitizers; the rest comes from the ordinary libraries.
sepia_instrumented(sepia_fuzzed
    analyzer/branch_records/*.cpp
    arch/x86_64/code_patterns.cpp arch/x86_64/frame_shape.cpp arch/x86_64/frame_tracer.cpp
    arch/x86_64/stack_effect.cpp arch/x86_64/symbolic_state.cpp
    collector/backends/driver/decoder.cpp collector/backends/perf/decoder.cpp collector/records/records.cpp
    collector/import/perf_stat*.cpp collector/import/perf_data/*.cpp collector/perf_records/*.cpp
    collector/processor_trace/*.cpp features/processor_trace/decoding/resumption.cpp
    features/processor_trace/decoding/stream_decoder.cpp
    arch/x86_64/managed_frames.cpp collector/managed/hotspot/*.cpp collector/managed/v8/*.cpp
    collector/python/*.cpp
    collector/unwind/*.cpp common/elf/elf_file.cpp common/symbols/unwind_ranges.cpp
    common/pmu/catalog.cpp common/pmu/definition.cpp common/pmu/event_spec.cpp common/pmu/formula.cpp
    common/result/chunk.cpp common/result/code.cpp
    common/symbols/dwarf/line_table.cpp common/symbols/go_table.cpp
    common/symbols/jit_code.cpp common/symbols/jit_dump.cpp common/symbols/perf_map.cpp
    common/text/split.cpp
    arch/x86_64/code_writer.cpp arch/x86_64/movable.cpp arch/x86_64/operations.cpp features/counting/moving/*.cpp
    analyzer/code/loop_forest.cpp
    features/mpi/trace/calls.cpp)

function(sepia_fuzzing_settings target)
    set(with_clang "${CMAKE_CURRENT_SOURCE_DIR}/with-clang")
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON
        CXX_COMPILER_LAUNCHER "${with_clang};${CMAKE_CXX_COMPILER_LAUNCHER};--"
        CXX_LINKER_LAUNCHER "${with_clang};--"
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fuzz")
    target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
    target_compile_options(${target} PRIVATE -O1 -g1 -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all
                                             -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=vptr
                                             -Wno-unknown-warning-option)
endfunction()

sepia_fuzzing_settings(sepia_fuzzed)
target_link_libraries(sepia_fuzzed PUBLIC sepia_analyzer)

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *_fuzz.cpp)
foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(${name} "${source}")
    target_link_libraries(${name} PRIVATE sepia_fuzzed)
    # An ordinary unit holds its whole folder, with a second copy of the parsers. The linker keeps the first.
    target_link_options(${name} PRIVATE -fsanitize=fuzzer,address,undefined -fuse-ld=lld
                                        LINKER:--allow-multiple-definition)
    sepia_fuzzing_settings(${name})
    add_dependencies(fuzzers ${name})
endforeach()
