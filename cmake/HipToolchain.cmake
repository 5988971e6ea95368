# Where a compiler for AMD GPUs may be. Each function sets `compiler`, `flags` and `libraries`.
# The module is not linked to the runtime: kernels/hip/amd_runtime.hip finds one.

# ROCm: where its variables say, from pip, on PATH, or in its usual place.
function(find_rocm)
    execute_process(COMMAND rocm-sdk path --root
                    OUTPUT_VARIABLE from_pip OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    find_program(ROCCV_ROCM_COMPILER NAMES amdclang++ hipcc NAMES_PER_DIR
                 HINTS ENV ROCM_PATH ENV HIP_PATH ${from_pip} PATHS /opt/rocm PATH_SUFFIXES bin)
    if(NOT ROCCV_ROCM_COMPILER)
        return()
    endif()
    # The compiler is often a link into lib/llvm/bin.
    file(REAL_PATH ${ROCCV_ROCM_COMPILER} root)
    cmake_path(GET root PARENT_PATH root)
    while(NOT EXISTS ${root}/include/hip/hip_runtime.h)
        if(root STREQUAL /)
            message(STATUS "${ROCCV_ROCM_COMPILER} is not used, since it has no HIP headers")
            return()
        endif()
        cmake_path(GET root PARENT_PATH root)
    endwhile()
    set(compiler ${ROCCV_ROCM_COMPILER} PARENT_SCOPE)
    set(flags --rocm-path=${root} PARENT_SCOPE)
    set(libraries -no-hip-rt -Wno-unused-command-line-argument -Wl,-rpath,${root}/lib PARENT_SCOPE)
endfunction()

# Debian's clang and HIP headers, with the device libraries that scripts/check-amd installs.
function(find_clang_hip)
    set(cache $ENV{XDG_CACHE_HOME})
    if(NOT cache)
        set(cache $ENV{HOME}/.cache)
    endif()
    find_program(ROCCV_HIP_CLANG NAMES clang++-19 clang++-20 clang++-21 clang++-22)
    find_path(ROCCV_HIP_HEADERS hip/hip_runtime.h)
    find_path(ROCCV_HIP_DEVICE_LIBS ocml.bc PATHS ${cache}/roccv/rocm-device-libs/lib/amdgcn/bitcode)
    if(ROCCV_HIP_CLANG AND ROCCV_HIP_HEADERS AND ROCCV_HIP_DEVICE_LIBS)
        set(compiler ${ROCCV_HIP_CLANG} PARENT_SCOPE)
        set(flags --rocm-path=/usr --rocm-device-lib-path=${ROCCV_HIP_DEVICE_LIBS} PARENT_SCOPE)
    endif()
endfunction()
