file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(roccv ${sources})
target_link_libraries(roccv PRIVATE roccv_lib)
