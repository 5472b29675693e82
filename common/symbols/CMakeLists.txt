pkg_check_modules(DECOMPRESSORS REQUIRED IMPORTED_TARGET libdeflate liblzma libzstd)
find_library(IBERTY iberty REQUIRED)
find_library(ZYDIS Zydis REQUIRED)
sepia_library(sepia_symbols sepia_elf sepia_text PkgConfig::DECOMPRESSORS "${IBERTY}" "${ZYDIS}" ${CMAKE_DL_LIBS})
