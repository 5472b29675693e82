# Optimised C++ with lines, in both current versions of DWARF.
foreach(version 4 5)
    sepia_workload(lines-dwarf${version} annotated.cpp -gdwarf-${version})
endforeach()
