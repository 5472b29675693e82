# shellcheck shell=bash
# shellcheck disable=SC2154 # $cache comes from vm-cache.sh, $machine from scripts/vm
# QEMU with the PMU model: building it, and the CPU that goes with each model.

qemu_configuration=(
    --target-list=x86_64-softmmu --without-default-features --without-default-devices --with-devices-x86_64=sepia
    --enable-tcg --disable-kvm --enable-virtfs --enable-attr --enable-cap-ng --enable-coroutine-pool
    --disable-docs --disable-tools --disable-install-blobs --disable-werror --disable-debug-info
    --disable-qom-cast-debug --disable-stack-protector --enable-trace-backends=nop --with-git-submodules=ignore
)

# qemu_cpu MODEL[+OPTION...]: QEMU's -cpu for it. Linux picks its event tables by family and model.
qemu_cpu() {
    local intel=Skylake-Server,-mpx amd=EPYC-Milan words option
    IFS=+ read -ra words <<<"$1"
    for option in "${words[@]:1}"; do grep -qF "] = \"$option\"," "$machine/pmu/options.c" || return 1; done
    case ${words[0]-} in
    intel | none) echo "$intel" ;;
    intel-v2) echo "$intel,model=23,stepping=10,model-id=Intel Core 2 (Penryn)" ;;
    intel-haswell) echo "$intel,model=63,stepping=2,model-id=Intel Xeon Processor (Haswell)" ;;
    intel-broadwell) echo "$intel,model=79,stepping=1,model-id=Intel Xeon Processor (Broadwell)" ;;
    intel-icelake) echo "$intel,model=106,stepping=6,model-id=Intel Xeon Processor (Icelake)" ;;
    intel-sapphirerapids) echo "$intel,model=143,stepping=8,level=0x1c,model-id=Intel Xeon Processor (SapphireRapids)" ;;
    intel-hybrid | intel-alderlake-p-cores)
        echo "$intel,model=151,stepping=2,level=0x1c,model-id=Intel Core Processor (AlderLake)"
        ;;
    intel-arrowlake-h) echo "$intel,model=197,stepping=2,level=0x23,model-id=Intel Core Processor (ArrowLake)" ;;
    intel-lunarlake) echo "$intel,model=189,stepping=1,level=0x23,model-id=Intel Core Processor (LunarLake)" ;;
    amd) echo "$amd,model=17,xlevel=0x80000022,model-id=AMD EPYC-Genoa Processor" ;;
    amd-legacy) echo "$amd" ;;
    *) return 1 ;;
    esac
}

# The cache entry for this checkout's model.
qemu_entry() {
    local hash
    hash=$(cd "$machine" && export LC_ALL=C &&
        { echo "${qemu_configuration[*]}" && cat hook-qemu test_machine.h pmu/*.[ch]; } | sha256sum)
    echo "qemu/${hash:0:16}"
}

fetch_qemu_source() (
    refresh_package_lists
    rm -rf "$1"
    mkdir -p "$1/build" "$1/download"
    cd "$1/download" || exit
    debian apt-get -q source --download-only qemu || fail "cannot download QEMU's source. Check the network"
    dpkg-source --no-check -x ./*.dsc ../source >/dev/null
    rm -rf "$1/download"
)

# All versions of the model take turns in one build tree, so that a change costs seconds.
build_qemu() {
    local tree=$cache/qemu-tree
    need_packages "build the test machine" gcc make pkg-config python3 ninja-build meson flex bison dpkg-dev \
        libglib2.0-dev libpixman-1-dev libcap-ng-dev libattr1-dev libfdt-dev zlib1g-dev
    exec 8>"$tree.lock"
    flock 8
    # Debian's own Python and compiler, whatever the caller has set up.
    local clean=(env -i PATH=/usr/bin:/bin "HOME=$HOME")
    if [[ $(cat "$tree/configuration" 2>/dev/null) != "${qemu_configuration[*]}" ]]; then
        echo "Building QEMU with the PMU model in $tree. This happens once, and takes a few minutes."
        fetch_qemu_source "$tree"
        "$machine/hook-qemu" "$tree/source"
        (cd "$tree/build" && "${clean[@]}" ../source/configure "${qemu_configuration[@]}") >"$tree/log" 2>&1 ||
            fail "cannot configure QEMU:"$'\n'"$(tail -n 20 "$tree/log")"
        echo "${qemu_configuration[*]}" >"$tree/configuration"
    else
        echo "Building this version of the PMU model into QEMU."
        "$machine/hook-qemu" "$tree/source"
    fi
    "${clean[@]}" ninja -C "$tree/build" -j "$(nproc)" qemu-system-x86_64 >"$tree/log" 2>&1 ||
        fail "cannot build QEMU; see $tree/log:"$'\n'"$(tail -n 30 "$tree/log")"
    strip -o qemu-system-x86_64 "$tree/build/qemu-system-x86_64"
}
