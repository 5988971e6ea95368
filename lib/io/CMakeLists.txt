file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
target_sources(roccv_lib PRIVATE ${sources})

pkg_check_modules(Codecs REQUIRED IMPORTED_TARGET GLOBAL libjpeg libpng stb)
target_link_libraries(roccv_lib PUBLIC PkgConfig::Codecs)
