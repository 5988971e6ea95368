file(GLOB sources CONFIGURE_DEPENDS checkasm/*.c)
add_executable(checkasm ${sources})
target_link_libraries(checkasm PRIVATE roccv_lib)
add_test(NAME checkasm COMMAND checkasm)
