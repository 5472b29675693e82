# shellcheck shell=bash
# shellcheck disable=SC2154 # $cache comes from vm-cache.sh
# Debian's kernels and headers for the test machine. A KERNEL is 6.1 or 6.12, maybe with -rt or -cloud.

# The number changes with the layout of an entry, since checkouts of all ages share the cache.
kernels='kernels-1e'

# Needed to mount the root. Which of them are built in differs between kernels.
boot_modules=(virtio_pci 9pnet_virtio 9p overlay)

newest_release() {
    local series=${1%%-*} flavour=
    [[ $1 != *-* ]] || flavour=-${1#*-}
    debian apt-cache pkgnames "linux-image-$series." |
        sed -nE "s/^linux-image-([0-9.]+(-[0-9]+|\+deb[0-9]+)$flavour-amd64)$/\1/p" | sort -V | tail -n 1
}

# kernel_release KERNEL: its `uname -r`. The choice stands for a week, and longer while offline.
kernel_release() {
    local choice=$cache/$kernels/$1.release release
    if [[ ! -s $choice || -n $(find "$choice" -mtime +6) ]]; then
        if refresh_package_lists && release=$(newest_release "$1") && [[ $release ]]; then
            mkdir -p "${choice%/*}"
            echo "$release" >"$choice.$$"
            mv "$choice.$$" "$choice"
        elif [[ ! -s $choice ]]; then
            fail "cannot find Debian 12's kernel $1. Check the network and apt's mirror"
        fi
    fi
    cat "$choice"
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

# Keeps only the modules that a guest can use: depmod takes minutes there over the whole set.
fetch_kernel() {
    local release=$1 module count=10
    echo "Fetching Linux $release for the test machine."
    refresh_package_lists
    unpack_package "linux-image-$release" './boot/*' '*/modules.builtin*' '*/modules.order' \
        '*/kernel/*9p*' '*/kernel/*virtio*' '*/kernel/fs/*' '*/kernel/arch/x86/*' '*/kernel/drivers/powercap/*'
    [[ -d lib ]] || mv usr/lib .
    mv "boot/vmlinuz-$release" vmlinuz
    mv "boot/config-$release" config
    rm -rf boot usr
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
    local release=$1 package
    echo "Fetching the headers of Linux $release."
    refresh_package_lists
    for package in "linux-headers-$release" $(debian apt-cache depends "linux-headers-$release" |
        grep -oE 'linux-(headers-.*-common.*|kbuild-.*)'); do
        unpack_package "$package"
    done
    # shellcheck disable=SC2016 # make expands this
    sed -i 's|/usr/src/|$(dir $(realpath $(lastword $(MAKEFILE_LIST))))../|' "usr/src/linux-headers-$release/Makefile"
    rm -rf lib usr/lib/modules usr/share
}
