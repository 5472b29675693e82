# shellcheck shell=bash
# shellcheck disable=SC2154 # $cache comes from vm-cache.sh
# Debian's kernels and headers for the test machine. A KERNEL is 5.10, 6.1, 6.12 or newest, maybe with -rt or -cloud.
# A RELEASE is its `uname -r`. For the newest, _VERSION follows, as experimental uses one name for many builds.

# The number changes with the layout of an entry, since checkouts of all ages share the cache.
kernels='kernels-2'

# Needed to mount the root. Which of them are built in differs between kernels.
boot_modules=(virtio_pci 9pnet_virtio 9p overlay)

# suite_of KERNEL: where to look first.
suite_of() {
    case $1 in
    5.10*) echo bullseye ;;
    newest*) echo sid ;;
    *) echo bookworm ;;
    esac
}

# offered_releases KERNEL: those in $suite whose image and headers are of one build, the latest first.
offered_releases() {
    local series=${1%%-*} flavour='' names
    [[ $1 != *-* ]] || flavour=-${1#*-}
    [[ $series == newest ]] && series='[0-9]+'
    names=$(debian apt-cache pkgnames linux- |
        grep -E "^linux-(image|headers)-${series/./\\.}\.[0-9.]+(-[0-9]+|-rc[0-9]+|\+[a-z0-9.+]+)?$flavour-amd64$") ||
        return 0
    # shellcheck disable=SC2086 # a list
    debian apt-cache --no-all-versions show $names |
        awk '$1 == "Package:" { name = $2; sub(/^linux-[a-z]+-/, "", name) }
             $1 == "Version:" && ++parts[$2, name] == 2 { print $2, name }' |
        sort -rV -k 1,1 | while read -r version name; do
            if [[ $1 == newest* ]]; then echo "${name}_${version//[~:]/.}"; else echo "$name"; fi
        done
}

# In sid a package may be listed and gone, or wait for a compiler that is not built yet. So the newest kernel
# is the first that has arrived whole. This prints it, or nothing. It must not run as a condition, where a
# step that fails would not stop the fetching.
fetch_newest() {
    local suite release status
    for suite in sid testing; do
        refresh_package_lists || continue
        for release in $(offered_releases "$1"); do
            set +e
            (
                set -e
                cached "$kernels/headers-$release" fetch_headers "$release"
                cached "$kernels/$release" fetch_kernel "$release"
            )
            status=$?
            set -e
            if [[ $status -eq 0 ]]; then echo "$release" && return; fi
            echo "vm: passing over Linux $release, which Debian's $suite does not have whole." >&2
        done
    done
}

# kernel_release KERNEL. The choice stands for a week, and longer while offline.
kernel_release() {
    local choice=$cache/$kernels/$1.release release=''
    if [[ $1 == newest* && -s $choice ]] && ! is_fetched "$(cat "$choice")"; then rm -f "$choice"; fi
    if [[ ! -s $choice || -n $(find "$choice" -mtime +6) ]]; then
        if [[ $1 == newest* ]]; then
            release=$(fetch_newest "$1")
        elif refresh_package_lists; then
            release=$(offered_releases "$1" | sed -n 1p)
        fi
        if [[ $release ]]; then
            mkdir -p "${choice%/*}"
            echo "$release" >"$choice.$$"
            mv "$choice.$$" "$choice"
        elif [[ ! -s $choice ]]; then
            fail "cannot find Debian's kernel $1 in $suite. Check the network and apt's mirror"
        fi
    fi
    cat "$choice"
}

is_fetched() {
    [[ -d $cache/$kernels/$1 && -d $cache/$kernels/headers-$1 ]]
}

# need_kernel KERNEL [headers]: fetches it with its headers, or only those, and prints its RELEASE.
need_kernel() {
    local suite release
    suite=$(suite_of "$1")
    release=$(kernel_release "$1")
    [[ ${2-} ]] || cached "$kernels/$release" fetch_kernel "$release"
    cached "$kernels/headers-$release" fetch_headers "$release"
    echo "$release"
}

# read_number FILE OFFSET BYTES
read_number() {
    od -An -tu"$3" -j "$2" -N "$3" "$1" | tr -d ' '
}

# The setup header says where the compressed kernel lies (Documentation/arch/x86/boot.rst).
decompress_kernel() {
    local start length decompress=xz
    start=$((($(read_number "$1" $((0x1f1)) 1) + 1) * 512 + $(read_number "$1" $((0x248)) 4)))
    length=$(($(read_number "$1" $((0x24c)) 4) - 4))
    if grep -q '^CONFIG_KERNEL_ZSTD=y' config; then decompress=zstd; fi
    dd if="$1" bs=1M iflag=skip_bytes,count_bytes skip="$start" count="$length" status=none | "$decompress" -dc
}

# unpack_image UNAME: leaves vmlinuz, config and lib/modules. Recent images come in three packages.
unpack_image() {
    local parts package file
    local modules=('*/kernel/*9p*' '*/kernel/*virtio*' '*/kernel/fs/*' '*/kernel/arch/x86/*' '*/kernel/drivers/powercap/*')
    parts=$(dependencies "linux-image-$1" 'linux-(base|binary|modules)-[0-9].*')
    for package in ${parts:-"linux-image-$1"}; do
        case $package in
        linux-image-*) unpack_package "$package" './boot/*' '*/modules.builtin*' '*/modules.order' "${modules[@]}" ;;
        linux-modules-*) unpack_package "$package" "${modules[@]}" ;;
        *) unpack_package "$package" ;;
        esac
    done
    [[ -d lib ]] || mv usr/lib .
    for file in vmlinuz config; do
        if [[ -f lib/modules/$1/$file && ! -L lib/modules/$1/$file ]]; then
            mv "lib/modules/$1/$file" .
        else
            mv "boot/$file-$1" "$file"
        fi
    done
    rm -rf boot usr
}

# Keeps only the modules that a guest can use: depmod takes minutes there over the whole set.
fetch_kernel() {
    local release=${1%%_*} module count=10
    echo "Fetching Linux $release for the test machine."
    refresh_package_lists
    unpack_image "$release"
    decompress_kernel vmlinuz >vmlinux

    find "lib/modules/$release/kernel" -type f -regextype posix-extended ! -regex \
        '.*/(9p|9pnet|9pnet_virtio|virtio|virtio_ring|virtio_pci.*|netfs|fscache|overlay|binfmt_misc|fuse|msr|cpuid|rapl|intel_rapl_.*|iosf_mbi)\.ko.*' \
        -delete
    find lib -name '*.ko.xz' -exec xz -d {} +
    find lib -type d -empty -delete
    PATH=$PATH:/usr/sbin:/sbin
    depmod -b . "$release"
    mkdir boot-modules
    while read -r module; do
        ln "$module" "boot-modules/$((count++))-${module##*/}"
    done < <(modprobe -C /dev/null -d "$PWD" -S "$release" --show-depends -a "${boot_modules[@]}" |
        sed -n 's/^insmod \(.*\.ko\) *$/\1/p' | awk '!seen[$0]++')
    ln -s "/usr/src/linux-headers-$release" "lib/modules/$release/build"
}

# Unpacks the headers with their common part and their kbuild, so that they work wherever they lie.
fetch_headers() {
    local release=${1%%_*} package
    echo "Fetching the headers of Linux $release."
    refresh_package_lists
    for package in "linux-headers-$release" \
        $(dependencies "linux-headers-$release" 'linux-(headers-.*-common.*|kbuild-.*)'); do
        unpack_package "$package"
    done
    # shellcheck disable=SC2016 # make expands this
    sed -i 's|/usr/src/|$(dir $(realpath $(lastword $(MAKEFILE_LIST))))../|' "usr/src/linux-headers-$release/Makefile"
    rm -rf lib usr/lib/modules usr/share
    [[ $suite == bookworm ]] || add_toolchain "$release"
}
