# The guest's side of tests/vm/test_driver.py.
file(GLOB cases CONFIGURE_DEPENDS *_cases.c)
add_executable(driver_cases main.c client.c machine.c quirks.c ${cases})
add_library(driver_plugin MODULE plugin.c)
add_library(driver_other_abi MODULE other_abi.c)
target_link_libraries(driver_cases PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(driver_cases PRIVATE _GNU_SOURCE)
# The cases know a function by its first 128 bytes, and its callers by frame pointers.
target_compile_options(driver_cases PRIVATE -O1 -fno-inline -falign-functions=128 -fno-omit-frame-pointer
                                            -fno-stack-clash-protection -fno-sanitize=all)
foreach(target driver_cases driver_plugin driver_other_abi)
    target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
    target_compile_options(${target} PRIVATE -Wall -Wextra -Werror -Wno-missing-field-initializers)
endforeach()

add_executable(driver_workload ../vm/machine_workloads/three_functions.c)
target_compile_options(driver_workload PRIVATE -O1)
target_link_options(driver_workload PRIVATE -static)
set_target_properties(driver_workload PROPERTIES OUTPUT_NAME three_functions)

add_executable(spend_energy ../vm/machine_workloads/spend_energy.c)
