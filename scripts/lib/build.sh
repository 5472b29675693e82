# shellcheck shell=bash
# What the build needs, and how to run it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
# shellcheck source=packages.sh
source "$root/scripts/lib/packages.sh"

# package_list NAME...: prints the packages in each scripts/packages/NAME.txt.
package_list() {
    local name
    for name; do grep -Ev '^(#|$)' "$root/scripts/packages/$name.txt"; done
}

# need_package_list PURPOSE NAME: installs the packages in scripts/packages/NAME.txt.
need_package_list() {
    local packages
    mapfile -t packages < <(package_list "$2")
    need_packages "$1" "${packages[@]}"
}

# Only on Debian 12, with its own compiler, is it known that nothing warns and that Boost comes as an archive.
is_reference_toolchain() {
    [[ -z ${CC-}${CXX-} ]] && grep -qsx VERSION_CODENAME=bookworm /etc/os-release
}

# configure DIRECTORY CMAKE_ARGUMENT...
configure() {
    local directory=$root/$1 strict=()
    shift
    if is_reference_toolchain; then strict=(-DSEPIA_WERROR=ON -DSEPIA_STATIC_BOOST=ON); fi
    cmake -S "$root" -B "$directory" -G Ninja --log-level=WARNING "${strict[@]}" "$@" >/dev/null
}

# compile DIRECTORY [TARGET...]
compile() {
    local directory=$root/$1
    shift
    ninja -C "$directory" -j "$(nproc)" "$@"
}

build_programs() {
    need_package_list "build Sepia" build
    configure build
    compile build sepia
    chmod a+rx "$root/build" "$root/build/bin" "$root/build/bin/sepia" # Whatever the umask.
    chmod -R a+rX "$root/build/lib"
}

# Everything in build/: the programs, the tests, their workloads and the benchmarks.
build_tests() {
    need_package_list "build Sepia" build
    need_package_list "build and run the tests" test
    configure build -DSEPIA_TESTS=ON
    compile build
}
