file(GLOB sources CONFIGURE_DEPENDS ref/*.c)
add_library(roccv_kernels STATIC ${sources} cpu/cpu.c)
target_link_libraries(roccv_kernels PUBLIC m)
