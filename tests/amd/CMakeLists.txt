# A stand-in for HIP's runtime, which interprets the AMD module's own machine code.

if(NOT TARGET roccv-hip)
    message(FATAL_ERROR "ROCCV_AMD_INTERPRETER needs the AMD module, which is not being built")
endif()

# The listings come from the compiler's own disassembler, which knows all that it emits.
get_target_property(compiler roccv-hip COMPILER)
execute_process(COMMAND ${compiler} -print-resource-dir
                OUTPUT_VARIABLE resources OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(SET llvm NORMALIZE ${resources}/../../../bin)
find_path(ROCCV_HIP_HEADERS hip/hip_runtime.h HINTS ${llvm}/../../../include ${llvm}/../../include REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(roccv-amd-interpreter SHARED ${sources})
set_target_properties(roccv-amd-interpreter PROPERTIES
    CXX_STANDARD 20
    CXX_VISIBILITY_PRESET hidden
    OUTPUT_NAME amdhip64
    SOVERSION 7
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/amd-interpreter)
target_include_directories(roccv-amd-interpreter SYSTEM PRIVATE ${ROCCV_HIP_HEADERS})
target_compile_definitions(roccv-amd-interpreter PRIVATE __HIP_PLATFORM_AMD__)
set_source_files_properties(code_object.cpp PROPERTIES COMPILE_DEFINITIONS LLVM_TOOLS="${llvm}")
# Lanes are computed eight at a time.
target_compile_options(roccv-amd-interpreter PRIVATE -march=x86-64-v3)

get_target_property(flags roccv-hip FLAGS)
set(faults ${PROJECT_BINARY_DIR}/amd-faults)
add_custom_command(
    OUTPUT ${faults}
    COMMAND ${compiler} -O2 ${flags} ${CMAKE_CURRENT_SOURCE_DIR}/faults.hip -o ${faults} -no-hip-rt
            -L$<TARGET_FILE_DIR:roccv-amd-interpreter> -lamdhip64
    DEPENDS faults.hip roccv-amd-interpreter
    VERBATIM)
add_custom_target(roccv-amd-faults ALL DEPENDS ${faults})

# For scripts/check-amd, which reads them.
add_custom_command(
    OUTPUT probes.o
    COMMAND ${compiler} -std=c++17 -O3 -x hip ${flags} -I${PROJECT_SOURCE_DIR} -MD -MF probes.o.d
            -c ${CMAKE_CURRENT_SOURCE_DIR}/probes.hip -o probes.o
    DEPENDS probes.hip
    DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/probes.o.d
    VERBATIM)
add_custom_target(roccv-amd-probes ALL DEPENDS probes.o)
