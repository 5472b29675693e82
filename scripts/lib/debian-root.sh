# shellcheck shell=bash
# Bare roots of other Debian releases, for building and running in. All of this needs root.

# shellcheck source=debian-mirror.sh
source "$(dirname "${BASH_SOURCE[0]}")/debian-mirror.sh"

# Prints why no root can be made here, or nothing.
why_no_debian_root() {
    if [[ $EUID -ne 0 ]]; then
        echo "a chroot needs root"
    elif ! unshare --mount true 2>/dev/null; then
        echo "mounting is not allowed here"
    else
        { debian_mirror stable >/dev/null; } 2>&1 || true
    fi
}

# make_debian_root DIRECTORY SUITE [PACKAGE...]
make_debian_root() {
    local directory=$1 suite=$2
    shift 2
    need_packages "make a Debian root" debootstrap
    debootstrap --variant=minbase "$suite" "$directory" "$(debian_mirror "$suite")" >/dev/null
    [[ $# -gt 0 ]] || return 0
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Dpkg::Options::=--force-unsafe-io) checks_dates=true
    # The mirror is the host's, and so is the judgement on its age.
    eval "$(apt-config shell checks_dates Acquire::Check-Valid-Until/b)"
    apt+=(-o "Acquire::Check-Valid-Until=$checks_dates")
    in_debian_root "$directory" 0 "$directory/mnt" "${apt[@]}" update
    in_debian_root "$directory" 0 "$directory/mnt" "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

# in_debian_root DIRECTORY UID SHARED COMMAND...: runs COMMAND there, in /mnt, which is the folder SHARED.
# The mounts are in a namespace of their own, so they end with the command.
in_debian_root() {
    # shellcheck disable=SC2016 # The inner shell expands them.
    unshare --mount bash -ec '
        directory=$1 uid=$2 shared=$3
        shift 3
        mount --rbind "$directory" "$directory"
        for folder in dev proc sys; do mount --rbind "/$folder" "$directory/$folder"; done
        mount --bind "$shared" "$directory/mnt"
        exec chroot --userspec="$uid:$uid" "$directory" env -i -C /mnt PATH=/usr/sbin:/usr/bin:/sbin:/bin \
            HOME=/mnt ${http_proxy:+"http_proxy=$http_proxy"} "$@"' - "$@"
}
