# Optimised C++ with lines, in both current versions of DWARF.
foreach(version 4 5)
    add_executable(workload_lines-dwarf${version} annotated.cpp)
    target_compile_options(workload_lines-dwarf${version} PRIVATE -O2 -gdwarf-${version} -Wall -Wextra -Werror)
    set_target_properties(workload_lines-dwarf${version} PROPERTIES OUTPUT_NAME lines-dwarf${version})
endforeach()
