# shellcheck shell=bash
# The test machine's cache, and the Debian packages that are unpacked into it and never installed.

# shellcheck source=debian-mirror.sh
source "$(dirname "${BASH_SOURCE[0]}")/debian-mirror.sh"

cache=${XDG_CACHE_HOME:-$HOME/.cache}/sepia
# Where packages come from. A function that needs another suite makes this local.
suite=bookworm

# cached NAME MAKER ARGUMENT...: if $cache/NAME is missing, MAKER fills it as its working directory.
# Other runs wait, and nobody sees a half-made entry.
cached() {
    local entry=$cache/$1
    shift
    [[ ! -d $entry ]] || return 0
    mkdir -p "${entry%/*}"
    (
        flock 9
        [[ ! -d $entry ]] || exit 0
        rm -rf "$entry.partial"
        mkdir -m 755 "$entry.partial"
        cd "$entry.partial" || exit
        umask 022
        "$@" >&2
        mv "$entry.partial" "$entry"
    ) 9>"$entry.lock"
}

package_lists() {
    if [[ $suite == bookworm ]]; then echo "$cache/apt"; else echo "$cache/apt-$suite"; fi
}

# debian apt-get|apt-cache ARGUMENT...: apt with lists of its own, which needs no root.
debian() {
    local lists
    lists=$(package_lists)
    "$1" -q -o "Dir::Etc::SourceList=$lists/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::Etc::Preferences=/dev/null -o Dir::Etc::PreferencesParts=/dev/null -o "Dir::State=$lists" \
        -o Dir::State::status=/dev/null -o "Dir::Cache=$lists" -o Dir::Cache::pkgcache=pkgcache.bin \
        -o APT::Default-Release= -o Acquire::Languages=none -o Acquire::Retries=3 \
        -o "APT::Sandbox::User=$(id -un)" "${@:2}"
}

# read_sources TYPE:SUITE...
read_sources() {
    local key='[arch=amd64 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]' source mirror lines=()
    for source; do
        mirror=$(debian_mirror "${source#*:}") || exit
        lines+=("${source%:*} $key $mirror ${source#*:} main")
    done
    printf '%s\n' "${lines[@]}" >"$(package_lists)/sources.list"
    debian apt-get -q --error-on=any update >&2
}

# Debian drops old kernels from its mirrors, so lists over an hour old are read again.
refresh_package_lists() {
    local lists
    lists=$(package_lists)
    command -v apt-get >/dev/null || fail "the test machine is made of Debian's packages, and there is no apt here"
    need_packages "fetch the test machine's parts" debian-archive-keyring xz-utils zstd kmod binutils
    mkdir -p "$lists/lists/partial"
    (
        flock 9
        [[ -z $(find "$lists" -maxdepth 1 -name fresh -mmin -60) ]] || exit 0
        # Not every mirror has experimental, or security updates for a suite whose support has ended.
        case $suite in
        bookworm) read_sources deb:bookworm deb-src:bookworm deb:bookworm-security ;;
        bullseye) read_sources deb:bullseye deb:bullseye-security || read_sources deb:bullseye ;;
        sid) read_sources deb:sid deb:experimental || read_sources deb:sid ;;
        *) read_sources "deb:$suite" ;;
        esac || exit
        touch "$lists/fresh"
    ) 9>"$lists.lock"
}

# dependencies PACKAGE PATTERN: those of its own dependencies whose whole name matches.
dependencies() {
    debian apt-cache depends "$1" | sed -nE "s/^ *Depends: <?($2)$/\1/p" | tr -d '>'
}

download_packages() {
    debian apt-get -q download "$@" || fail "cannot download $*. Check the network, or try --update"
}

# unpack_package PACKAGE [PATTERN...]: unpacks it, or its matching files, into the working directory.
unpack_package() {
    download_packages "$1"
    dpkg-deb --fsys-tarfile "$1"_*.deb | tar -x --no-same-owner --wildcards "${@:2}"
    rm "$1"_*.deb
}

# What runs before the kernel and before the root file system: firmware, and a static busybox.
fetch_boot_files() {
    refresh_package_lists
    unpack_package seabios '*/bios-256k.bin'
    unpack_package qemu-system-data '*/pvh.bin' '*/linuxboot_dma.bin'
    unpack_package busybox-static '*/bin/busybox'
    find . -mindepth 2 -type f -exec mv -t . {} +
    rm -rf usr bin
}
