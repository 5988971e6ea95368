# The libraries that roccv_lib reads and writes files with.

pkg_check_modules(Codecs REQUIRED IMPORTED_TARGET GLOBAL lcms2 libdeflate libjpeg libpng stb)
target_link_libraries(roccv_lib PUBLIC PkgConfig::Codecs)

# A format whose library is missing, or that is turned off, is refused by name at run time.
function(optional_format name)
    option(ROCCV_${name} "Support ${name} files, if the library is found" ON)
    if(ROCCV_${name})
        pkg_check_modules(Format${name} QUIET IMPORTED_TARGET GLOBAL ${ARGN})
    endif()
    if(ROCCV_${name} AND Format${name}_FOUND)
        target_compile_definitions(roccv_lib PRIVATE ROCCV_HAVE_${name})
        target_link_libraries(roccv_lib PUBLIC PkgConfig::Format${name})
    else()
        message(STATUS "Building without ${name} files")
    endif()
endfunction()

optional_format(WEBP libwebp libwebpdemux libwebpmux)
optional_format(TIFF libtiff-4>=4.1)
optional_format(GIF libgif)
optional_format(YAML yaml-0.1)

# Only libarchive's headers are needed here: tar.c loads the library when it meets a tar.
option(ROCCV_TAR "Support tar files, if libarchive is found" ON)
pkg_check_modules(Archive QUIET libarchive>=3.3)
if(ROCCV_TAR AND Archive_FOUND)
    set_source_files_properties(base/tar.c PROPERTIES
        COMPILE_DEFINITIONS ROCCV_HAVE_TAR INCLUDE_DIRECTORIES "${Archive_INCLUDE_DIRS}")
else()
    message(STATUS "Building without tar files")
endif()
