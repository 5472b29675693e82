# Programs whose waits and ranks are known.
sepia_workload(waits waits.c -pthread)
sepia_workload(uneven-team uneven_team.c -fopenmp)
sepia_workload(latency latency.c -pthread)
