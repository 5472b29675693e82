#!/usr/bin/env bash
# Uses each documented command once, as a user's script would, in the current directory. It must keep working in
# every later release: add to it, and change nothing. Arguments: a program that takes its CPU seconds, and a result.
set -euo pipefail
program=$1 stored=$2

collect hotspots -q -F 2000 --stacks full --backend auto -r first -- "$program" 0.3
sepia collect hotspots -q --stacks fp --duration 5 --embed-sources -- "$program" 0.3
collect hotspots -q --stacks none --start-paused --resume-after 0.1 -- "$program" 0.2
collect hotspots -q --region main -- "$program" 0.1
collect events -q -e page-faults:u --period 1 -- "$program" 0.1
collect events -q -e page-faults,task-clock --count --repeat 2 -r counted -- true
collect threading -q -r waits -- sh -c "sleep 0.1; '$program' 0.1"
collect hotspots -q --continuous --interval 0.2 -r always -- "$program" 0.3
for rank in 0 1; do PMI_RANK=$rank collect hotspots -q -r job --ranks 0-1 -- "$program" 0.1; done
sepia -collect hotspots -quiet -r vtune -- "$program" 0.1
sepia -report hotspots -r vtune -format csv -csv-delimiter comma

"$program" 20 &
target=$!
trap 'kill $target' EXIT
collect hotspots -q --pid $target -r attached &
until sepia control status -r attached 2>/dev/null; do sleep 0.05; done
for action in pause resume mark stop; do sepia control $action -r attached; done
wait $!

for result in first "$stored"; do
    for kind in summary hotspots callstacks top-down bottom-up hw-events source asm; do
        for format in text csv json; do sepia report $kind -r "$result" --format $format --limit 5; done
    done
    sepia report html -r "$result" -o page.html
    for format in folded pprof callgrind svg trace sql; do sepia export $format -r "$result" -o exported; done
    for key in function module source-file source-line thread process cpu cgroup rank; do
        sepia report hotspots -r "$result" --group-by $key --filter 'module!=libc*' --time-filter 0:9 --inline off
    done
    for view in summary hotspots by_module by_thread event_counts; do
        sqlite3 -readonly "$result/result.db" "SELECT * FROM $view LIMIT 1"
    done
done
sepia report threading -r waits
sepia export folded -r waits --weight wait
sepia report ranks -r job
sepia report summary -r always --since 1h
sepia report hw-events -r counted

printf '%s\n' 1000,,slots,1,100 400,,topdown-retiring,1,100 100,,topdown-bad-spec,1,100 \
    200,,topdown-fe-bound,1,100 300,,topdown-be-bound,1,100 >counts.csv
sepia import counts.csv --cpu-model GenuineIntel-6-8F -r imported
sepia report uarch -r imported
sepia diff first first --fail-above 50
sepia diff --base first r000hs --new vtune --format json
sepia finalize -r first
sepia events
sepia doctor
sepia --version
