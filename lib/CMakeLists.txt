file(GLOB sources CONFIGURE_DEPENDS base/*.c pipeline/*.c ops/*.c engine/*.c)
add_library(roccv_lib STATIC ${sources})

pkg_check_modules(Support REQUIRED IMPORTED_TARGET libcjson libxxhash)
target_link_libraries(roccv_lib PUBLIC roccv_kernels PkgConfig::Support OpenMP::OpenMP_C ${CMAKE_DL_LIBS})

add_subdirectory(io)
