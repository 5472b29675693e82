# shellcheck shell=bash
# Where the driver's files are, in a checkout or an installed copy, and how its scripts give up.

root=$(dirname "$(dirname "$(readlink -f "$0")")")
# shellcheck source=packages.sh
source "$root/scripts/lib/packages.sh"
# Debian keeps modprobe and groupadd off a user's PATH.
PATH=$PATH:/usr/sbin:/sbin

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

fail_without_driver() {
    fail "$*"$'\n'"Sepia still works without the driver: collect then uses perf_event_open or a timer."
}

bad_usage() {
    echo "${0##*/}: $*. See ${0##*/} --help" >&2
    exit 2
}

is_checkout() {
    [[ -e $root/CMakeLists.txt ]]
}

# built_module RELEASE, system_module RELEASE: where build-driver leaves it, and where it installs it.
built_module() {
    echo "$root/build/driver/$1/sepia.ko"
}

system_module() {
    echo "/lib/modules/$1/extra/sepia.ko"
}

# install_system_module FILE RELEASE
install_system_module() {
    as_root install -D -m 644 "$1" "$(system_module "$2")" && as_root depmod "$2"
}

# The first line of the record that build-driver keeps beside a module.
source_hash() (
    LC_ALL=C
    cat "$root/Makefile.kbuild" "$root"/driver/*.[ch] | sha256sum
)

# shell_word TEXT: quoted only if a shell needs that.
shell_word() {
    if [[ $1 =~ ^[[:alnum:]_./+:=@-]+$ ]]; then echo "$1"; else echo "'${1//\'/\'\\\'\'}'"; fi
}

# command_for NAME: the shortest way to type one of Sepia's programs here.
command_for() {
    local file=$root/scripts/$1
    if [[ $1 == collect ]]; then
        if is_checkout; then file=$root/build/bin/collect; else file=${root%/*/*}/bin/collect; fi
    fi
    if [[ $(type -P "$1" || true) -ef $file ]]; then
        echo "$1"
    elif [[ ./$1 -ef $file ]]; then
        echo "./$1"
    else
        shell_word "${file#"$PWD"/}"
    fi
}
