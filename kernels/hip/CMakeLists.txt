# One HIP source, built into a module for each vendor whose toolchain is installed.

option(ROCCV_CUDA "Build the NVIDIA module if nvcc is found" ON)
option(ROCCV_HIP "Build the AMD module if a HIP compiler is found" ON)
set(ROCCV_CUDA_ARCHITECTURES 90 CACHE STRING "NVIDIA architectures; the last also gets PTX")
set(ROCCV_HIP_ARCHITECTURES "gfx942;gfx90a;gfx1100" CACHE STRING "AMD architectures")

include(GpuModule)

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

    set(targets)
    foreach(number IN LISTS ROCCV_CUDA_ARCHITECTURES)
        list(APPEND targets --generate-code=arch=compute_${number},code=sm_${number})
    endforeach()
    list(GET ROCCV_CUDA_ARCHITECTURES -1 newest)
    list(APPEND targets --generate-code=arch=compute_${newest},code=compute_${newest})

    list(JOIN host_flags , host_flags)
    set(flags -x cu ${targets} --fmad=false --compiler-options=${host_flags})
    if(ROCCV_WERROR)
        list(APPEND flags --Werror=all-warnings)
    endif()
    roccv_add_gpu_module(cuda COMPILER ${ROCCV_NVCC} COMPILE ${flags} LINK ${targets} --cudart=static)
endfunction()

# Sets `compiler`, `flags` and `libraries` from a ROCm installation.
function(find_rocm)
    find_program(ROCCV_ROCM_COMPILER NAMES amdclang++ hipcc NAMES_PER_DIR
                 PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin NO_DEFAULT_PATH)
    if(ROCCV_ROCM_COMPILER)
        cmake_path(GET ROCCV_ROCM_COMPILER PARENT_PATH bin)
        cmake_path(GET bin PARENT_PATH root)
        set(compiler ${ROCCV_ROCM_COMPILER} PARENT_SCOPE)
        set(flags --rocm-path=${root} PARENT_SCOPE)
        set(libraries -L${root}/lib -Wl,-rpath,${root}/lib -lamdhip64 PARENT_SCOPE)
    endif()
endfunction()

# The same from Debian's clang and HIP runtime, with the device libraries that scripts/check-amd installs.
function(find_clang_hip)
    set(cache $ENV{XDG_CACHE_HOME})
    if(NOT cache)
        set(cache $ENV{HOME}/.cache)
    endif()
    find_program(ROCCV_HIP_CLANG clang++-19)
    find_library(ROCCV_HIP_RUNTIME amdhip64)
    find_path(ROCCV_HIP_DEVICE_LIBS ocml.bc PATHS ${cache}/roccv/rocm-device-libs/lib/amdgcn/bitcode)
    if(ROCCV_HIP_CLANG AND ROCCV_HIP_RUNTIME AND ROCCV_HIP_DEVICE_LIBS)
        set(compiler ${ROCCV_HIP_CLANG} PARENT_SCOPE)
        set(flags --rocm-path=/usr --rocm-device-lib-path=${ROCCV_HIP_DEVICE_LIBS} PARENT_SCOPE)
        set(libraries ${ROCCV_HIP_RUNTIME} PARENT_SCOPE)
    endif()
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

    list(TRANSFORM ROCCV_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE targets)
    # The device's memcpy must be declared before the shared maths that calls it. nvcc does so itself.
    list(APPEND flags -include hip/hip_runtime.h)
    # Clang 19 can vectorise a loop over pointers to shared memory, and then fails to compile it.
    list(APPEND flags -fno-vectorize)
    roccv_add_gpu_module(hip COMPILER ${compiler}
                         COMPILE -x hip ${targets} ${flags} ${host_flags} LINK ${libraries})
endfunction()

if(ROCCV_HIP_SOURCES AND ROCCV_CUDA)
    add_cuda_module()
endif()
if(ROCCV_HIP_SOURCES AND ROCCV_HIP)
    add_hip_module()
endif()
