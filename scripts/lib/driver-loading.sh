# shellcheck shell=bash
# The loaded driver: its device, its group, and the NMI watchdog, which holds the PMU while it runs.

device=/dev/sepia
watchdog=/proc/sys/kernel/nmi_watchdog
watchdog_was_on=/run/sepia/nmi-watchdog-paused

is_loaded() {
    [[ -d /sys/module/sepia ]]
}

# check_access GROUP MODE
check_access() {
    [[ $1 =~ ^[A-Za-z_][A-Za-z0-9_.@-]{0,31}$ ]] || bad_usage "'$1' is not a group name"
    [[ $2 =~ ^0?[0-7]{3}$ ]] || bad_usage "the mode is three octal digits, such as 660, not '$2'"
}

create_group() {
    getent group "$1" >/dev/null && return
    groupadd --system "$1" || fail "cannot create the group $1."
    echo "Created the group $1."
}

pause_watchdog() {
    grep -qs 1 "$watchdog" || return 0
    install -D -m 644 /dev/null "$watchdog_was_on"
    if echo 0 >"$watchdog"; then
        echo "Paused the NMI watchdog, which was holding the PMU. rmmod-sep starts it again."
    else
        rm "$watchdog_was_on"
        echo "Cannot pause the NMI watchdog, so the driver will find the PMU busy." >&2
    fi
}

restore_watchdog() {
    [[ -e $watchdog_was_on ]] || return 0
    echo 1 >"$watchdog" || fail "cannot start the NMI watchdog again. Run: sudo sysctl kernel.nmi_watchdog=1"
    rm "$watchdog_was_on"
    echo "Started the NMI watchdog again."
}

device_holders() {
    local process
    for process in $(find /proc/[0-9]*/fd -lname "$device" 2>/dev/null | cut -d/ -f3 | uniq); do
        printf ' %s (pid %s)' "$(cat "/proc/$process/comm" 2>/dev/null)" "$process"
    done
}

unload() {
    local error holders
    if ! error=$(LC_ALL=C rmmod sepia 2>&1); then
        [[ $error == *"in use"* ]] || fail "cannot unload the driver: $error"
        holders=$(device_holders)
        fail "the driver is in use by${holders:- a collection}. Stop that, and try again."
    fi
    echo "Unloaded the driver."
}
