# One HIP source, built into a module for each vendor whose toolchain is installed.

option(ROCCV_CUDA "Build the NVIDIA module if nvcc is found" ON)
option(ROCCV_HIP "Build the AMD module if a HIP compiler is found" ON)
set(ROCCV_HIP_FLAGS "" CACHE STRING "More flags for the HIP compiler")
set(ROCCV_CUDA_LINK_FLAGS "" CACHE STRING "More flags for nvcc, when it links the module")
set(ROCCV_HIP_LINK_FLAGS "" CACHE STRING "More flags for the HIP compiler, when it links the module")

include(GpuArchitectures)
include(GpuModule)
include(HipToolchain)

set(host_flags -fPIC -fvisibility=hidden -ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow)
if(ROCCV_WERROR)
    list(APPEND host_flags -Werror)
endif()

function(add_cuda_module)
    find_program(ROCCV_NVCC nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
    if(NOT ROCCV_NVCC)
        message(STATUS "libroccv-cuda.so: not built, since nvcc was not found")
        return()
    endif()

    choose_cuda_targets(${ROCCV_NVCC})
    # Ubuntu's GCC turns on glibc's checked memset, which nvcc 13.0 cannot compile in a kernel.
    list(APPEND host_flags -U_FORTIFY_SOURCE)
    list(JOIN host_flags , host_flags)
    set(flags -x cu ${targets} --fmad=false --compiler-options=${host_flags})
    if(ROCCV_WERROR)
        list(APPEND flags --Werror=all-warnings)
    endif()
    roccv_add_gpu_module(cuda COMPILER ${ROCCV_NVCC} FOR ${architectures}
                         COMPILE ${flags} LINK ${targets} --cudart=static)
endfunction()

function(add_hip_module)
    find_rocm()
    if(NOT compiler)
        find_clang_hip()
    endif()
    if(NOT compiler)
        message(STATUS "libroccv-hip.so: not built, since no HIP toolchain was found")
        return()
    endif()

    # ROCm 6 loads no later version before 6.4, and ROCm 7 still loads this one.
    list(APPEND flags -mcode-object-version=5)
    choose_hip_targets(${compiler} ${flags})
    if(NOT architectures)
        message(WARNING "libroccv-hip.so: not built, since ${compiler} is too old for this GPU")
        return()
    endif()

    list(APPEND flags -include ${CMAKE_CURRENT_SOURCE_DIR}/amd_prelude.h)
    # Clang 19 can vectorise a loop over pointers to shared memory, and then fails to compile it.
    list(APPEND flags -fno-vectorize)
    # It also takes two SDWA additions of different bytes for the same, which spoils grey `jpeg`.
    # Clang 22 is the first that tests/amd has shown to be right.
    execute_process(COMMAND ${compiler} -dumpversion OUTPUT_VARIABLE version ERROR_QUIET)
    if(NOT version VERSION_GREATER_EQUAL 22)
        list(APPEND flags -mllvm -amdgpu-sdwa-peephole=0)
    endif()
    separate_arguments(own_flags UNIX_COMMAND "${ROCCV_HIP_FLAGS}")
    roccv_add_gpu_module(hip COMPILER ${compiler} FOR ${architectures}
                         COMPILE -x hip ${targets} ${flags} ${host_flags} ${own_flags}
                         LINK ${libraries})
    set_target_properties(roccv-hip PROPERTIES COMPILER ${compiler} FLAGS "${targets};${flags};${own_flags}")
endfunction()

if(ROCCV_HIP_SOURCES AND ROCCV_CUDA)
    add_cuda_module()
endif()
if(ROCCV_HIP_SOURCES AND ROCCV_HIP)
    add_hip_module()
endif()
