# shellcheck shell=bash
# Module signatures, which kernels demand under Secure Boot or lockdown.

kernel_demands_signatures() {
    grep -qs Y /sys/module/module/parameters/sig_enforce ||
        grep -qsE '\[(integrity|confidentiality)\]' /sys/kernel/security/lockdown
}

# Sets key and certificate to the machine owner key that DKMS also uses, so that one enrolment serves both.
use_machine_key() {
    key=/var/lib/shim-signed/mok/MOK.priv certificate=/var/lib/shim-signed/mok/MOK.der
    [[ ! -f $certificate ]] || return 0
    key=/var/lib/dkms/mok.key certificate=/var/lib/dkms/mok.pub
    [[ ! -f $certificate ]] || return 0
    [[ ! -e $key ]] || fail_without_driver "$key has no certificate beside it. Use --sign-key and --sign-cert."
    need_packages "make a signing key" openssl
    echo "Making a key to sign modules with: $key"
    as_root mkdir -p "${key%/*}"
    as_root openssl req -new -x509 -nodes -newkey rsa:2048 -days 36500 -subj "/CN=Module signing key" \
        -addext extendedKeyUsage=codeSigning -keyout "$key" -outform DER -out "$certificate" 2>&1 |
        grep -v '^[.+*-]*$' >&2 || true
    [[ -f $certificate ]] || fail_without_driver "cannot make a signing key."
    as_root chmod 644 "$certificate"
}

# sign_module MODULE HEADERS KEY CERTIFICATE
sign_module() {
    local hash signer=("$2/scripts/sign-file")
    hash=$(kernel_option "$2" MODULE_SIG_HASH)
    [[ -x ${signer[0]} ]] || fail_without_driver "cannot sign: these headers have no ${signer[0]}."
    if [[ ! -r $3 && $3 != pkcs11:* ]]; then signer=(as_root "${signer[@]}"); fi
    # Writing to a file that exists keeps its owner and mode.
    touch "$1.signed"
    "${signer[@]}" "${hash:-sha256}" "$3" "$4" "$1" "$1.signed" ||
        fail_without_driver "cannot sign with the key '$3' (PEM) and the certificate '$4' (DER or PEM)."
    mv "$1.signed" "$1"
    echo "Signed with $3. If the firmware does not know this key yet:"
    how_to_enrol "$4"
}

how_to_enrol() {
    echo "    sudo mokutil --import $(shell_word "$1")"
    echo "then reboot, and choose \"Enroll MOK\" with the password that you gave mokutil."
}

# explain_rejection MODULE
explain_rejection() {
    local owner certificate=/var/lib/shim-signed/mok/MOK.der
    [[ -f $certificate ]] || certificate=/var/lib/dkms/mok.pub
    owner=$(modinfo -F signer "$1" 2>/dev/null || true)
    echo "this kernel loads only modules signed with a key that it trusts (Secure Boot or lockdown)."
    if [[ $owner ]]; then
        echo "The module is signed by \"$owner\", which is not enrolled. Enrol that key's certificate:"
    else
        echo "The module is not signed. Sign it, and enrol the key:"
        echo "    $(command_for build-driver) --sign"
    fi
    how_to_enrol "$certificate"
}
