sepia_unit_tests(terminal_tests sepia_features rapidcheck)

sepia_workload(two-phases two_phases.c -g)
