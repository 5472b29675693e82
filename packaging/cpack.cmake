# The Debian package: run `cpack` in the build directory.

install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(FILES packaging/sepia-continuous@.service TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Sepia authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libbpf1, libdebuginfod1, libncursesw6, libpfm4, libtraceevent1") # Opened on first use.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libipt2, libopen-trace-format2-10") # For Intel PT, and `export otf2`.
include(CPack)
