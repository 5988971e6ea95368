file(GLOB reference CONFIGURE_DEPENDS ref/*.c)
add_library(roccv_kernels STATIC ${reference} primitives.c cpu/cpu.c cpu/bordered.c)
target_link_libraries(roccv_kernels PUBLIC m)

# The tuned kernels are compiled once for each level. cpu.c checks for the same features.
file(GLOB tuned CONFIGURE_DEPENDS cpu/tuned/*.c)
function(add_cpu_level level)
    add_library(roccv_${level} OBJECT ${tuned})
    target_compile_definitions(roccv_${level} PRIVATE LEVEL_NAME=${level})
    # Threading jumps turns chains of selections into branches that GCC cannot then vectorise.
    target_compile_options(roccv_${level} PRIVATE ${ARGN} $<$<C_COMPILER_ID:GNU>:-fno-thread-jumps>)
    # Inlined and unrolled code with a check on every access take minutes to compile.
    target_compile_options(roccv_${level} PRIVATE "$<$<BOOL:${ROCCV_SANITIZE}>:-O1;-g1;-DROCCV_PLAIN_CODE>")
    target_sources(roccv_kernels PRIVATE $<TARGET_OBJECTS:roccv_${level}>)
endfunction()

# It is the parsers that a fuzzer should explore.
if(ROCCV_FUZZ)
    add_compile_options(-fno-sanitize=fuzzer-no-link)
endif()

add_cpu_level(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
    set(avx2 -mavx2 -mfma -mf16c)
    add_cpu_level(avx2 ${avx2})
    add_cpu_level(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vbmi
                  -mavx512vnni -mprefer-vector-width=512)
endif()
