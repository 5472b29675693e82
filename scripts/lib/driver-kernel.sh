# shellcheck shell=bash
# Finds a kernel's headers and its compiler, and checks that the driver can be built for it.

# headers_package RELEASE: what this distribution calls them.
headers_package() {
    if command -v apt-get >/dev/null; then
        echo "the package linux-headers-$1"
    elif command -v dnf >/dev/null; then
        echo "the package kernel-devel-$1"
    elif command -v zypper >/dev/null; then
        echo "the package kernel-${1##*-}-devel"
    elif command -v pacman >/dev/null; then
        echo "your kernel's -headers package, such as linux-headers"
    else
        echo "your system's kernel headers package"
    fi
}

apt_offers() {
    command -v apt-cache >/dev/null && [[ $(LC_ALL=C apt-cache policy "$1") =~ Candidate:\ [0-9] ]]
}

installed_headers() {
    local directory
    for directory in "/lib/modules/$1/build" "/usr/src/linux-headers-$1" "/usr/src/kernels/$1"; do
        if [[ -f $directory/Makefile ]]; then
            echo "$directory"
            return
        fi
    done
    return 1
}

# find_headers RELEASE. Only the running kernel's are installed unasked: others can bring a kernel along.
find_headers() {
    installed_headers "$1" && return
    if [[ $1 == "$(uname -r)" ]] && apt_offers "linux-headers-$1"; then
        need_packages "build the driver" "linux-headers-$1" && installed_headers "$1" && return
    fi
    fail_without_driver "there are no headers for Linux $1 in /lib/modules/$1/build." \
        "Install $(headers_package "$1"), or name their directory with --kernel-src-dir."
}

# release_of HEADERS. Debian's kernel.release holds the upstream version, so it is of no use.
release_of() {
    [[ -d $1 ]] || fail_without_driver "the kernel directory '$1' does not exist."
    [[ -f $1/Makefile && -f $1/.config && -f $1/include/generated/utsrelease.h ]] ||
        fail_without_driver "'$1' is not a configured kernel tree. Name a directory like" \
            "/lib/modules/$(uname -r)/build, or run 'make modules_prepare' there."
    sed -n 's/^#define UTS_RELEASE "\(.*\)"/\1/p' "$1/include/generated/utsrelease.h"
}

# kernel_option HEADERS NAME: the value of CONFIG_NAME, without its quotes.
kernel_option() {
    sed -n "s/^CONFIG_$2=\"\?\([^\"\r]*\).*/\1/p" "$1/.config"
}

# check_kernel HEADERS COMPAT_HEADER: the driver's own #error lines say which options it needs.
check_kernel() {
    local option missing=()
    [[ $(readlink -f "$1") != *[[:space:]:]* ]] ||
        fail_without_driver "kbuild cannot use '$1', whose real path has a space or a colon. Move the headers."
    for option in CONFIG_MODULES $(grep '^#error' "$2" | grep -o 'CONFIG_[A-Z0-9_]*'); do
        [[ $(kernel_option "$1" "${option#CONFIG_}") == y ]] || missing+=("$option")
    done
    [[ ${#missing[@]} -eq 0 ]] ||
        fail_without_driver "this kernel was built without ${missing[*]}, which the driver needs."
}

# explain_failure RELEASE MESSAGES: one line if the kernel is the cause, or else all that make said.
explain_failure() {
    local reason symbols
    reason=$(sed -n 's/.*\*\*\* sepia: \(.*\.\)  .*/\1/p' "$2" | sed -n 1p)
    [[ -z $reason ]] || fail_without_driver "$reason"
    symbols=$(sed -n "/modpost.*undefined/s/[^\"']*[\"']\([[:alnum:]_]*\)[\"'].*/\1/p" "$2" | paste -sd ' ')
    [[ -z $symbols ]] || fail_without_driver "this kernel does not export $symbols, which the driver needs."
    cat "$2" >&2
    fail_without_driver "the driver did not compile for Linux $1; the messages above say why."
}

# named_compiler HEADERS: Debian's headers name theirs, in make's language.
named_compiler() {
    [[ ! -f $1/.kernelvariables ]] ||
        make -s -f "$1/.kernelvariables" --eval "sepia-compiler: ; @echo \$(CC)" sepia-compiler 2>/dev/null
}

# find_compiler HEADERS: the one that built the kernel, or else the nearest.
find_compiler() {
    local family=gcc version compiler
    type -P "$(named_compiler "$1")" && return
    if [[ $(kernel_option "$1" CC_IS_CLANG) ]]; then family=clang; fi
    version=$(kernel_option "$1" "${family^^}_VERSION")
    compiler=$family-$((${version:-0} / 10000))
    if ! command -v "$compiler" >/dev/null && apt_offers "$compiler"; then
        need_packages "build the driver with the kernel's own compiler" "$compiler" || true
    fi
    type -P "$compiler" || type -P "$family" ||
        fail_without_driver "there is no C compiler. Install the package $compiler or $family."
}
