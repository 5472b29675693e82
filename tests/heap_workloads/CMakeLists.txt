# Programs whose use of memory is known. Without the two flags, the compiler removes or renames their calls.
set(plain -g -fno-builtin -fno-optimize-sibling-calls)
sepia_workload(heap heap.c ${plain} -pthread)
sepia_workload(heap-static heap.c ${plain} -pthread -static)
sepia_workload(heap-awkward awkward.c ${plain} -pthread -Wl,-z,now)
sepia_workload(heap-new operator_new.cpp ${plain})
sepia_workload(heap-own own_allocator.c ${plain})
