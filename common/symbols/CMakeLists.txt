pkg_check_modules(DECOMPRESSORS REQUIRED IMPORTED_TARGET libdeflate liblzma libzstd)
find_library(IBERTY iberty REQUIRED)
sepia_library(sepia_symbols sepia_elf sepia_text PkgConfig::DECOMPRESSORS "${IBERTY}" ${CMAKE_DL_LIBS})
