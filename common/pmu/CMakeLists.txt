# The files under data/ become the rows of one table, which data_file.cpp includes.
file(GLOB_RECURSE data_files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/data" "${PROJECT_SOURCE_DIR}/data/*")
foreach(name IN LISTS data_files)
    file(READ "${PROJECT_SOURCE_DIR}/data/${name}" text)
    string(APPEND rows "{\"${name}\", R\"data(${text})data\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/data/${name}")
endforeach()
file(CONFIGURE OUTPUT data_files.inc CONTENT "@rows@" @ONLY)

sepia_library(sepia_pmu sepia_arch sepia_os sepia_text sepia_trace nlohmann_json::nlohmann_json deps::pfm ${CMAKE_DL_LIBS})
target_include_directories(sepia_pmu PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
