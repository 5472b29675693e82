# shellcheck shell=bash
# Finds the Debian archive that this host uses.

# host_source FILTER...: the first of this host's apt sources that fits, if any.
host_source() {
    # shellcheck disable=SC2016 # apt's placeholder
    apt-get indextargets --format '$(REPO_URI)' "$@" | sed -n 1p
}

# debian_mirror SUITE: where this host gets that suite, or else where it gets its own.
debian_mirror() {
    local mirror security='' own
    [[ $1 != *-security ]] || security=-security
    if [[ ${SEPIA_DEBIAN_MIRROR-} ]]; then
        echo "${SEPIA_DEBIAN_MIRROR%/}$security"
        return
    fi
    mirror=$(host_source "Origin: Debian" "Codename: $1")
    mirror=${mirror:-$(host_source "Origin: Debian" "Label: Debian${security:+-Security}")}
    if [[ -z $mirror ]] && grep -qx ID=debian /etc/os-release; then
        # Before the first apt-get update, there is only the list of sources to go by.
        own=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
        mirror=$(host_source --no-release-info "Release: $own$security" "Component: main")
    fi
    if [[ -z $mirror && $security ]]; then
        mirror=$(debian_mirror "${1%-security}") || return
        mirror=${mirror%/}-security
    fi
    if [[ -z $mirror ]]; then
        echo "apt knows no Debian mirror here. Run apt-get update, or name one in SEPIA_DEBIAN_MIRROR." >&2
        return 1
    fi
    echo "$mirror"
}
