# One source of flaws and their cures, built well and in three poor ways.
sepia_workload(flaws-plain flaws.cpp -g -O0)
sepia_workload(flaws-scalar flaws.cpp -g -fno-tree-vectorize)
sepia_workload(flaws-sse flaws.cpp -g -O3)
sepia_workload(flaws-tuned flaws.cpp -g -O3 -mavx2 -mfma -ffast-math)
