# The HIP kernels as plain C++, so that they can be tested where there is no GPU.

include(GpuModule)
if(NOT ROCCV_HIP_SOURCES)
    return()
endif()

# add_shim(NAME [DEFINITION...])
function(add_shim name)
    add_library(${name} MODULE ${ROCCV_HIP_SOURCES}
                devices.cpp fiber.cpp launch.cpp neighbour.cpp runtime.cpp wrong.cpp)
    set_target_properties(${name} PROPERTIES
        CXX_STANDARD 17
        CXX_VISIBILITY_PRESET hidden
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
        LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/shared.ld)
    target_include_directories(${name} PRIVATE .)
    target_compile_definitions(${name} PRIVATE ${ARGN})
    target_compile_options(${name} PRIVATE
        -fdata-sections -fno-exceptions -fno-rtti -fno-strict-aliasing -Wno-unknown-pragmas)
    target_link_options(${name} PRIVATE LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/shared.ld)
endfunction()

# With NVIDIA's blocks and tiles, and with AMD's.
add_shim(roccv-shim)
add_shim(roccv-shim-amd SHIM_AMD_SHAPES)
set_target_properties(roccv-shim-amd PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # or all is linted twice

# Optimising dozens of instrumented template instances any harder costs more time than it saves.
set_source_files_properties(${ROCCV_HIP_SOURCES} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS -O1)
# A fuzzer reaches only the JPEG decoder, and Clang takes very long to instrument the rest.
if(ROCCV_FUZZ)
    list(FILTER ROCCV_HIP_SOURCES EXCLUDE REGEX "/decode[a-z_]*\\.hip$")
    set_source_files_properties(${ROCCV_HIP_SOURCES} PROPERTIES COMPILE_OPTIONS "-O0;-g0;-fno-sanitize=all")
    set_target_properties(roccv-shim-amd PROPERTIES EXCLUDE_FROM_ALL ON)
    # These checks need the C++ runtime of UBSan, which a program in C does not have.
    target_compile_options(roccv-shim PRIVATE -fno-sanitize=function,vptr)
endif()
# The scheduler runs between any two threads, and writes over the red zones of shared memory.
set_source_files_properties(fiber.cpp launch.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
