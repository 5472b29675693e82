find_package(GTest REQUIRED)
include(GoogleTest)

add_custom_target(unit_tests)
sepia_add_subfolders()
