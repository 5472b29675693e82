# shellcheck shell=bash
# shellcheck disable=SC2154 # the options come from scripts/vm
# One boot of the test machine. Host and guest meet in the directory $run/exchange.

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
    echo "checkout=$(quoted "$checkout")"
    echo "share=$(quoted "${share:+$(readlink -f "$share")}")"
    echo "kernel=$(quoted "$cache/$kernels/$release")"
    echo "headers=$(quoted "$cache/$kernels/headers-$release")"
    # env would take a command whose name holds "=" for a variable, so a shell starts it.
    # shellcheck disable=SC2016 # the guest expands these
    echo "set -- $(quoted "${environment[@]}" /bin/sh -c 'cd "$1" && shift && exec "$@"' vm "$(pwd -P)" "$@")"
}

make_initramfs() (
    mkdir "$run/initramfs"
    cd "$run/initramfs" || exit
    cp -R "$cache/boot-files/busybox" "$cache/$kernels/$release/boot-modules" .
    install -m 755 "$machine/init" init
    find . | "$cache/boot-files/busybox" cpio -o -H newc -R 0:0 2>/dev/null
)

# export_directory TAG DIRECTORY [OPTIONS]
export_directory() {
    arguments+=(-fsdev "local,id=$1,path=${2//,/,,},security_model=none,multidevs=remap${3-}"
        -device "virtio-9p-pci,fsdev=$1,mount_tag=$1,vectors=0")
}

choose_qemu_arguments() {
    local image=vmlinux
    # The kernel's check of the timer interrupt, and its watch over the TSC, fail on a loaded host.
    local command_line="console=ttyS0 quiet panic=-1 no_timer_check tsc=reliable cryptomgr.notests"
    if [[ $kaslr ]]; then image=vmlinuz; fi
    arguments=(-nodefaults -no-user-config -display none -no-reboot -L "$cache/boot-files"
        -machine "pc,smm=off,i8042=off" -global apic.vapic=off -m "$memory"
        -cpu "$(qemu_cpu "$pmu")" -smp "$cpus,sockets=1,cores=$cpus,threads=1"
        -kernel "$cache/$kernels/$release/$image" -initrd "$run/initramfs.cpio"
        -append "$command_line $append" -chardev "file,id=console,path=${console//,/,,}" -serial chardev:console)
    if [[ $icount ]]; then arguments+=(-icount shift=0); fi
    export_directory host / ,readonly=on
    export_directory exchange "$run/exchange"
    if [[ $share ]]; then export_directory share "$share"; fi
}

clean_up() {
    if [[ ${emulator-} ]]; then kill "$emulator" 2>/dev/null || true; fi
    wait
    rm -rf "$run"
}

boot() {
    local arguments outcome=0
    run=$(mktemp -d -t sepia-vm.XXXXXX)
    trap clean_up EXIT
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 143' TERM
    console=${console:-$run/console}
    mkdir "$run/exchange"
    touch "$run/exchange/stdout" "$run/exchange/stderr" "$console"
    write_job "$@" >"$run/exchange/job"
    make_initramfs >"$run/initramfs.cpio"
    choose_qemu_arguments

    # The death signal stops the machine even if this script is killed outright.
    SEPIA_PMU=$pmu setpriv --pdeathsig TERM timeout --foreground -k 5 "$timeout" \
        "$cache/$qemu/qemu-system-x86_64" "${arguments[@]}" </dev/null >"$run/qemu.log" 2>&1 &
    emulator=$!
    tail -c +1 -f -s 0.1 --pid="$emulator" "$run/exchange/stdout" &
    tail -c +1 -f -s 0.1 --pid="$emulator" "$run/exchange/stderr" >&2 &
    wait "$emulator" || outcome=$?
    emulator=
    wait

    if [[ -s $run/exchange/status ]]; then exit "$(cat "$run/exchange/status")"; fi
    { grep -v "TCG doesn't support\|terminating on signal" "$run/qemu.log" || true; } >&2
    tail -n 80 "$console" | tr -d '\r' >&2
    if [[ $outcome -eq 124 ]]; then
        echo "vm: stopped after $timeout s. Allow more with --timeout" >&2
        exit 124
    fi
    fail "the machine stopped before the command ended. Its last console lines, if any, are above"
}
