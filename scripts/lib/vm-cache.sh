# shellcheck shell=bash
# The test machine's cache, and the Debian 12 packages that are unpacked into it and never installed.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/sepia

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

# debian_mirror RELEASE DEFAULT: where this host gets that release, if it does.
debian_mirror() {
    local mirror
    # shellcheck disable=SC2016 # apt's placeholder
    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Origin: Debian" "Codename: $1" | sed -n 1p)
    echo "${mirror:-$2}"
}

# debian apt-get|apt-cache ARGUMENT...: apt with lists of its own, which needs no root.
debian() {
    "$1" -q -o "Dir::Etc::SourceList=$cache/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::Etc::Preferences=/dev/null -o Dir::Etc::PreferencesParts=/dev/null -o "Dir::State=$cache/apt" \
        -o Dir::State::status=/dev/null -o "Dir::Cache=$cache/apt" -o Acquire::Languages=none \
        -o Acquire::Retries=3 -o "APT::Sandbox::User=$(id -un)" "${@:2}"
}

# Debian drops old kernels from its mirrors, so lists over an hour old are read again.
refresh_package_lists() {
    command -v apt-get >/dev/null || fail "the test machine is made of Debian 12 packages, and there is no apt here"
    need_packages "fetch the test machine's parts" debian-archive-keyring xz-utils zstd kmod
    mkdir -p "$cache/apt/lists/partial"
    (
        flock 9
        [[ -z $(find "$cache/apt" -maxdepth 1 -name fresh -mmin -60) ]] || exit 0
        local key='[arch=amd64 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]' main security
        main=$(debian_mirror bookworm http://deb.debian.org/debian)
        security=$(debian_mirror bookworm-security http://deb.debian.org/debian-security)
        printf '%s\n' "deb $key $main bookworm main" "deb-src $key $main bookworm main" \
            "deb $key $security bookworm-security main" >"$cache/apt/sources.list"
        debian apt-get -q --error-on=any update >&2 || exit
        touch "$cache/apt/fresh"
    ) 9>"$cache/apt.lock"
}

# unpack_package PACKAGE [PATTERN...]: unpacks it, or its matching files, into the working directory.
unpack_package() {
    debian apt-get -q download "$1" || fail "cannot download $1. Check the network, or try --update"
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
