# shellcheck shell=bash
# A kernel of another suite needs that suite's compiler, linker and kbuild tools, and they need its libraries.
# All are unpacked beside the headers, and each program is started through a script that names those libraries.

# toolchain_packages RELEASE: fails if they cannot be installed together, as happens in sid.
toolchain_packages() {
    local wanted
    wanted=$(dependencies "linux-headers-$1" 'gcc-.*|linux-(compiler|kbuild)-.*')
    # shellcheck disable=SC2086 # a list
    debian apt-get --simulate --no-install-recommends install $wanted | awk '$1 == "Inst" { print $2 }' |
        grep -vE '^(linux-|lib([alt]|ub|hwa)san|lib(gomp|itm|quadmath|gprofng))'
}

# wrap_program FILE TOOLCHAIN. The paths are relative, since the guest sees the files in another place.
wrap_program() {
    # shellcheck disable=SC2016 # the script expands it
    local loader='$root/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2'
    [[ -e $2/${loader#*/} ]] || loader=/lib64/ld-linux-x86-64.so.2
    mv "$1" "$1.elf"
    cat >"$1" <<EOF
#!/bin/sh
self=\$(readlink -f "\$0")
root=\${self%/*}/$(realpath --relative-to="${1%/*}" "$2")
exec "$loader" --argv0 "\$0" --library-path "\$root/usr/lib/x86_64-linux-gnu:\$root/lib/x86_64-linux-gnu" \\
    "\$self.elf" "\$@"
EOF
    chmod 755 "$1"
}

# add_toolchain RELEASE: completes the headers in the working directory, so that a plain make works on them.
add_toolchain() {
    local kbuild packages program
    kbuild=$(echo usr/lib/linux-kbuild-*)
    packages=$(toolchain_packages "$1")
    # The host's newer C library serves as well, and only its loader has --argv0.
    # shellcheck disable=SC2154 # see vm-cache.sh
    if [[ $suite == bullseye ]]; then packages=$(grep -vx libc6 <<<"$packages"); fi
    mkdir "$kbuild/toolchain"
    (
        cd "$kbuild/toolchain" || exit
        # shellcheck disable=SC2086 # a list
        download_packages $packages
        for package in *.deb; do
            dpkg-deb --fsys-tarfile "$package" | tar -x --no-same-owner --exclude=./usr/share --exclude='*lto*1' \
                --exclude='*lto-dump*' --exclude=gconv
        done
        rm ./*.deb
        # gcc looks beside cc1 before it looks in PATH.
        ln -sr usr/bin/x86_64-linux-gnu-as "$(find usr -name cc1 -printf %h)/as"
    )
    while read -r program; do
        if [[ $(readelf -lW "$program" 2>/dev/null) == *INTERP* ]]; then wrap_program "$program" "$kbuild/toolchain"; fi
    done <<<"$(find "$kbuild" -type f -perm -u+x ! -name '*.so*' ! -name '*.sh' ! -name '*.p[ly]')"
    cat >>"usr/src/linux-headers-$1/.kernelvariables" <<'EOF'
suite-programs := $(realpath $(dir $(lastword $(MAKEFILE_LIST)))scripts/../toolchain/usr/bin)
override CROSS_COMPILE = $(suite-programs)/x86_64-linux-gnu-
override PAHOLE = $(or $(wildcard $(suite-programs)/pahole),pahole)
EOF
}
