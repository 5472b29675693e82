pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET GLOBAL libelf libdw)
sepia_library(sepia_elf sepia_os PkgConfig::ELFUTILS)
