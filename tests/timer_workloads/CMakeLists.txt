# Programs that notice being profiled, if there is anything to notice. The static ones are out of the agent's reach.

function(sepia_timer_workload name source)
    add_executable(timer_workload_${name} ${source})
    target_include_directories(timer_workload_${name} PRIVATE "${PROJECT_SOURCE_DIR}")
    target_compile_options(timer_workload_${name} PRIVATE -O2 -Wall -Wextra -Werror -fomit-frame-pointer)
    target_compile_definitions(timer_workload_${name} PRIVATE _GNU_SOURCE)
    target_link_options(timer_workload_${name} PRIVATE -pthread ${ARGN})
    set_target_properties(timer_workload_${name} PROPERTIES OUTPUT_NAME ${name})
endfunction()

sepia_timer_workload(wary wary.c)
sepia_timer_workload(wary-static wary.c -static)
sepia_timer_workload(deny-ptrace deny_ptrace.c)
sepia_timer_workload(gaps gaps.c)
sepia_timer_workload(bursts bursts.c)
sepia_timer_workload(paced paced.c)
sepia_timer_workload(transfers transfers.c)
# Lazy binding would itself write far down a stack.
sepia_timer_workload(untouched untouched.c -Wl,-z,now)
