file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(FILTER sources EXCLUDE REGEX ^python/)

file(GLOB presets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/pipelines/*.pipe)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${presets})
foreach(preset ${presets})
    cmake_path(GET preset STEM name)
    file(READ ${preset} text HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" text "${text}")
    string(APPEND preset_names "\"${name}\", ")
    string(APPEND preset_texts "\"${text}\", ")
endforeach()
configure_file(pipeline/presets.c.in presets.c @ONLY)

add_library(roccv_lib STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/presets.c)
target_compile_definitions(roccv_lib PUBLIC ROCCV_VERSION="${PROJECT_VERSION}")
# GCC 12 drops the rounding when it packs two doubles that go to floats and back, which changes draws.
target_compile_options(roccv_lib PRIVATE $<$<C_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)

pkg_check_modules(Support REQUIRED IMPORTED_TARGET libcjson libutf8proc libxxhash zlib)
target_link_libraries(roccv_lib PUBLIC roccv_kernels PkgConfig::Support Threads::Threads ${CMAKE_DL_LIBS})

include(${PROJECT_SOURCE_DIR}/cmake/Formats.cmake)
