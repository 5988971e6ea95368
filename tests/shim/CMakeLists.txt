# The HIP kernels as plain C++, so that they can be tested where there is no GPU.

include(GpuModule)
if(NOT ROCCV_HIP_SOURCES)
    return()
endif()

add_library(roccv-shim MODULE ${ROCCV_HIP_SOURCES} fiber.cpp launch.cpp runtime.cpp)
set_target_properties(roccv-shim PROPERTIES
    CXX_STANDARD 17
    CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/shared.ld)
target_include_directories(roccv-shim PRIVATE .)
target_compile_options(roccv-shim PRIVATE
    -fdata-sections -fno-exceptions -fno-rtti -fno-strict-aliasing -Wno-unknown-pragmas)
target_link_options(roccv-shim PRIVATE LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/shared.ld)

# Optimising dozens of instrumented template instances any harder costs more time than it saves.
set_source_files_properties(${ROCCV_HIP_SOURCES} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS -O1)
# The scheduler runs between any two threads, and writes over the red zones of shared memory.
set_source_files_properties(fiber.cpp launch.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
