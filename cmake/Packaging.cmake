# What `cmake --install` puts where, and the packages that `cpack` makes of it.

include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)

# The program looks for its modules in ../lib/roccv, so the prefix can be moved.
install(TARGETS roccv DESTINATION bin)
if(TARGET roccv-cuda)
    install(FILES ${PROJECT_BINARY_DIR}/libroccv-cuda.so DESTINATION lib/roccv)
endif()
# A package of its own, so that only those who have an AMD GPU need AMD's runtime.
if(TARGET roccv-hip)
    install(FILES ${PROJECT_BINARY_DIR}/libroccv-hip.so DESTINATION lib/roccv COMPONENT hip)
endif()

foreach(section 1 5 7)
    install(DIRECTORY man/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section}
            FILES_MATCHING PATTERN *.${section})
endforeach()
install(DIRECTORY docs examples pipelines DESTINATION ${CMAKE_INSTALL_DOCDIR}
        USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(FILES completion/roccv.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME roccv)
# Debian's zsh looks in the first under /usr, and in the second under /usr/local.
foreach(folder vendor-completions site-functions)
    install(FILES completion/roccv.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder} RENAME _roccv)
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_VENDOR "The roccv developers")
set(CPACK_PACKAGE_CONTACT "The roccv developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "batch image preprocessing, with the same bytes on CPU and GPU")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME roccv)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION "Runs a pipeline of stages over folders of images, and writes images or tensors.")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_RECOMMENDS "libarchive13, libharfbuzz0b, libheif1")
set(CPACK_DEBIAN_HIP_DESCRIPTION "This package holds the module for AMD GPUs.")
set(CPACK_DEBIAN_HIP_PACKAGE_DEPENDS "roccv (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_HIP_PACKAGE_RECOMMENDS "libamdhip64-7 | libamdhip64-6 | hip-runtime-amd")
include(CPack)
