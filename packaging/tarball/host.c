/* libsepia-host.so: fits the tarball's libraries, which are Debian's, to the host that they run on.
 * The launcher loads it into Sepia alone. */
#include <dlfcn.h>
#include <nss.h>
#include <stdlib.h>
#include <unistd.h>

/* The host's name service modules are made for its own glibc. These two services are part of the bundled one.
 */
__attribute__((constructor)) static void use_built_in_name_services(void) {
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("services", "files");
    __nss_configure_lookup("hosts", "files dns");
}

static const char* host_certificates(void) {
    const char* chosen = getenv("SSL_CERT_FILE");
    if (chosen != NULL && *chosen != '\0') return chosen;
    static const char* const kUsual[] = {
        "/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Arch, Alpine */
        "/etc/pki/tls/certs/ca-bundle.crt",   /* RHEL, Fedora */
        "/etc/ssl/ca-bundle.pem",             /* SUSE */
    };
    for (size_t i = 0; i < sizeof kUsual / sizeof *kUsual; ++i)
        if (access(kUsual[i], R_OK) == 0) return kUsual[i];
    return NULL;
}

/* libdebuginfod calls this in place of curl's own, which knows only Debian's place for certificates, and no
 * variable to name another. SEPIA_CURL is the file name of the bundled curl. */
void* curl_easy_init(void) {
    enum { kOptionCaInfo = 10065 }; /* CURLOPT_CAINFO */
    void* curl = dlopen(SEPIA_CURL, RTLD_LAZY | RTLD_NOLOAD);
    if (curl == NULL) return NULL;
    void* (*init)(void) = dlsym(curl, "curl_easy_init");
    int (*set_option)(void*, int, ...) = dlsym(curl, "curl_easy_setopt");
    void* transfer = init();
    const char* certificates = host_certificates();
    if (transfer != NULL && certificates != NULL) set_option(transfer, kOptionCaInfo, certificates);
    dlclose(curl);
    return transfer;
}
