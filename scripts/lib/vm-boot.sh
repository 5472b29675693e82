# shellcheck shell=bash
# shellcheck disable=SC2154 # the options come from scripts/vm
# One run of the test machine. Host and guest meet in the directory $run/exchange.

# quoted WORD...: the words as any POSIX shell reads them back.
quoted() {
    local word
    for word; do printf "'%s' " "${word//\'/\'\\\'\'}"; done
}

# What tests/vm/machine/init reads. Of the environment, only PATH and SEPIA_* reach the guest.
write_job() {
    local name environment=(HOME=/root USER=root LOGNAME=root LANG=C.UTF-8 SEPIA_TEST_MACHINE="$pmu"
        "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH")
    for name in $(compgen -e SEPIA_ || true); do environment+=("$name=${!name}"); done
    echo "directory=$(quoted "$(pwd -P)")"
    echo "now=$EPOCHSECONDS"
    echo "checkout=$(quoted "$checkout")"
    echo "share=$(quoted "${share:+$(readlink -f "$share")}")"
    echo "kernel=$(quoted "$cache/$kernels/$release")"
    echo "headers=$(quoted "$cache/$kernels/headers-$release")"
    # env would take a command whose name holds "=" for a variable, so a shell starts it.
    # shellcheck disable=SC2016 # the guest expands these
    echo "set -- $(quoted "${environment[@]}" /bin/sh -c 'cd "$1" && shift && exec "$@"' vm "$(pwd -P)" "$@")"
}

# The hardware and the kernel. A snapshot fits only a machine with the same arguments.
describe_machine() {
    local image=vmlinux
    loader=pvh.bin
    # The kernel's check of the timer interrupt, and its watch over the TSC, fail on a loaded host.
    local command_line="console=ttyS0 quiet panic=-1 no_timer_check tsc=reliable cryptomgr.notests"
    # These CPUs need no page-table isolation, which is slow to emulate, but QEMU cannot tell Linux so.
    case ${pmu%%+*} in intel-*lake* | intel-sapphirerapids | intel-hybrid) command_line+=" pti=off" ;; esac
    if [[ $kaslr ]]; then image=vmlinuz loader=linuxboot_dma.bin; fi
    emulate=(env "SEPIA_PMU=$pmu" "$cache/$qemu/qemu-system-x86_64"
        -nodefaults -no-user-config -display none -no-reboot -L "$cache/boot-files"
        -machine "pc,smm=off,i8042=off" -global apic.vapic=off -global migration.store-global-state=off -m "$memory"
        -cpu "$(qemu_cpu "$pmu")" -smp "$cpus,sockets=1,cores=$cpus,threads=1")
    load_kernel=(-kernel "$cache/$kernels/$release/$image" -append "$command_line $append" -initrd initramfs.cpio)
    if [[ $icount ]]; then emulate+=(-icount shift=0); fi
}

# export_directory TAG DIRECTORY [OPTIONS]
export_directory() {
    emulate+=(-fsdev "local,id=$1,path=${2//,/,,},security_model=none,multidevs=remap${3-}"
        -device "virtio-9p-pci,fsdev=$1,mount_tag=$1,vectors=0")
}

# The guest has measured the host's TSC, so a snapshot is also tied to that clock's rate.
snapshot_entry() {
    local hash rate
    rate=$(awk '/^bogomips/ { printf "%.0f", $3 / 10; exit }' /proc/cpuinfo)
    hash=$({ echo "${emulate[*]} ${load_kernel[*]} ${icount:-$rate}" && cat "$machine/init" "${BASH_SOURCE[0]}"; } | sha256sum)
    echo "snapshots/${hash:0:16}"
}

# show_failure CONSOLE QEMU_LOG
show_failure() {
    grep -v "TCG doesn't support\|terminating on signal" "$2" >&2 || true
    tail -n 80 "$1" | tr -d '\r' | sed '/^init: waiting for a job$/d; /^$/d' >&2
}

# Boots until init waits for a job, and saves the machine there. Later runs start from that point.
make_snapshot() {
    local line
    find .. -mindepth 1 -maxdepth 1 -mtime +7 ! -name '*.lock' -exec rm -rf {} +
    mkdir initramfs
    cp -R "$cache/boot-files/busybox" "$cache/$kernels/$release/boot-modules" initramfs
    install -m 755 "$machine/init" initramfs/init
    (cd initramfs && find . | ./busybox cpio -o -H newc -R 0:0 2>/dev/null) >initramfs.cpio
    rm -r initramfs
    mkfifo serial
    # The first command reads the console, and then gives orders to QEMU's monitor.
    # shellcheck disable=SC2094 # it is a FIFO
    while IFS= read -r line; do
        echo "$line" >>console
        if [[ $line == "init: waiting for a job"* ]]; then
            printf '%s\n' stop "migrate_set_parameter max-bandwidth 10G" \
                'migrate "exec:zstd -q -1 -o memory.zst"' "info migrate" quit
        fi
    done < <(exec timeout --foreground 600 cat serial) |
        timeout --foreground 600 "${emulate[@]}" "${load_kernel[@]}" -serial file:serial -monitor stdio \
            >qemu.log 2>&1 3>serial || true
    if ! grep -q "Migration status: completed" qemu.log; then
        touch console
        show_failure console qemu.log
        fail "the machine did not boot. Its last console lines, if any, are above"
    fi
    rm serial qemu.log initramfs.cpio
}

clean_up() {
    if [[ ${emulator-} ]]; then kill "$emulator" 2>/dev/null || true; fi
    wait
    rm -rf "$run"
}

boot() {
    local emulate load_kernel loader snapshot outcome=0
    run=$(mktemp -d -t sepia-vm.XXXXXX)
    trap clean_up EXIT
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 143' TERM
    console=${console:-$run/console}
    mkdir "$run/exchange"
    touch "$run/exchange/stdout" "$run/exchange/stderr"

    describe_machine
    snapshot=$(snapshot_entry)
    export_directory host / ,readonly=on
    export_directory exchange "$run/exchange"
    export_directory share "$(readlink -f "${share:-$run/exchange}")"
    cached "$snapshot" make_snapshot
    touch "$cache/$snapshot"
    cat "$cache/$snapshot/console" >"$console"
    write_job "$@" >"$run/exchange/job"

    # A line on the console wakes init; QEMU may take one byte before the snapshot overwrites it.
    # QEMU gets the kernel's loader but no kernel, which it would copy over the live one on waking from S3.
    # The death signal stops the machine even if this script is killed outright.
    setpriv --pdeathsig TERM timeout --foreground -k 5 "$timeout" "${emulate[@]}" \
        -option-rom "$loader" -serial stdio \
        -incoming "exec:zstd -dcq $(quoted "$cache/$snapshot/memory.zst")" \
        <<<$'\n' >>"$console" 2>"$run/qemu.log" &
    emulator=$!
    tail -c +1 -f -s 0.1 --pid="$emulator" "$run/exchange/stdout" &
    tail -c +1 -f -s 0.1 --pid="$emulator" "$run/exchange/stderr" >&2 &
    wait "$emulator" || outcome=$?
    emulator=
    wait

    if [[ -s $run/exchange/status ]]; then exit "$(cat "$run/exchange/status")"; fi
    show_failure "$console" "$run/qemu.log"
    if [[ $outcome -eq 124 ]]; then
        echo "vm: stopped after $timeout s. Allow more with --timeout" >&2
        exit 124
    fi
    fail "the machine stopped before the command ended. Its last console lines, if any, are above"
}
