# shellcheck shell=bash
# Installs the Debian packages that a script needs, and says so.

# as_root COMMAND...: runs COMMAND as root, through sudo where needed.
as_root() {
    if [[ $EUID -eq 0 ]]; then
        "$@"
    elif command -v sudo >/dev/null; then
        echo "Running with sudo: $*" >&2
        sudo "$@"
    else
        echo "This step needs root, and sudo is not installed. As root, run: $*" >&2
        return 1
    fi
}

# need_packages PURPOSE PACKAGE...: installs those that are missing. Without apt it lists them.
need_packages() {
    local purpose=$1 package missing=()
    shift
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "There is no apt here. To $purpose, install your system's equivalents of: $*" >&2
        return 0
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
            missing+=("$package")
    done
    [[ ${#missing[@]} -gt 0 ]] || return 0

    echo "Installing, to $purpose: ${missing[*]}" >&2
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    # One unreachable third-party source fails the update, yet the install may still work.
    as_root "${apt[@]}" update >&2 || true
    as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2
}
