# Installs the driver's source and scripts in share/sepia, laid out as in a checkout, with links in bin.
get_filename_component(sepia_checkout "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
set(sepia_data "${CMAKE_INSTALL_DATADIR}/sepia")
set(sepia_scripts build-driver insmod-sep insmod-sep3 rmmod-sep boot-script check-driver)

file(GLOB sepia_driver_files CONFIGURE_DEPENDS "${sepia_checkout}/driver/*.[ch]")
file(GLOB sepia_script_libraries CONFIGURE_DEPENDS "${sepia_checkout}/scripts/lib/driver-*.sh")
file(WRITE "${PROJECT_BINARY_DIR}/version.txt" "${PROJECT_VERSION}\n")

install(FILES "${sepia_checkout}/Makefile.kbuild" DESTINATION "${sepia_data}")
install(FILES "${PROJECT_BINARY_DIR}/version.txt" DESTINATION "${sepia_data}" RENAME VERSION)
install(FILES ${sepia_driver_files} DESTINATION "${sepia_data}/driver")
install(FILES ${sepia_script_libraries} "${sepia_checkout}/scripts/lib/packages.sh"
        DESTINATION "${sepia_data}/scripts/lib")
install(FILES "${CMAKE_CURRENT_LIST_DIR}/60-sepia.rules" "${CMAKE_CURRENT_LIST_DIR}/sepia-driver.service.in"
        DESTINATION "${sepia_data}/packaging")
install(PROGRAMS "${CMAKE_CURRENT_LIST_DIR}/build-dkms-package" DESTINATION "${sepia_data}/packaging")
install(DIRECTORY "${CMAKE_CURRENT_LIST_DIR}/dkms" DESTINATION "${sepia_data}/packaging")

file(RELATIVE_PATH sepia_bin_to_data "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/sepia")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/script-links")
foreach(script IN LISTS sepia_scripts)
    set(sepia_link "${PROJECT_BINARY_DIR}/script-links/${script}")
    file(CREATE_LINK "${sepia_bin_to_data}/scripts/${script}" "${sepia_link}" SYMBOLIC)
    install(PROGRAMS "${sepia_checkout}/scripts/${script}" DESTINATION "${sepia_data}/scripts")
    install(FILES "${sepia_link}" DESTINATION "${CMAKE_INSTALL_BINDIR}")
endforeach()
