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

# Only its headers are needed here: `source` loads the library on first use.
function(lazy_library name source module)
    option(ROCCV_${name} "Support ${name}, if the headers of ${module} are found" ON)
    pkg_check_modules(Lazy${name} QUIET ${module})
    if(ROCCV_${name} AND Lazy${name}_FOUND)
        set_source_files_properties(${source} PROPERTIES
            COMPILE_DEFINITIONS ROCCV_HAVE_${name} INCLUDE_DIRECTORIES "${Lazy${name}_INCLUDE_DIRS}")
    else()
        message(STATUS "Building without ${name}, for want of ${module}")
    endif()
endfunction()

lazy_library(TAR base/tar.c libarchive>=3.3)
lazy_library(FONTS draw/font.c harfbuzz>=4.0)
lazy_library(HEIF codec/heif/libheif.c libheif>=1.14)
lazy_library(JXL codec/jxl.c libjxl>=0.7)
