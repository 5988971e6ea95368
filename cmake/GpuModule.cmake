# Builds the HIP sources into a loadable module with a GPU vendor's compiler. These are custom
# commands because CMake's own HIP language accepts only a complete ROCm installation.

file(GLOB ROCCV_HIP_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/hip/*.hip)

# roccv_add_gpu_module(VENDOR COMPILER path FOR architectures... COMPILE flags... LINK flags...)
# Adds the target roccv-VENDOR, which makes libroccv-VENDOR.so beside the program.
function(roccv_add_gpu_module vendor)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" COMPILER "FOR;COMPILE;LINK")
    set(module ${PROJECT_BINARY_DIR}/libroccv-${vendor}.so)
    list(JOIN arg_FOR " " architectures)
    message(STATUS "libroccv-${vendor}.so: built with ${arg_COMPILER} for ${architectures}")

    # The module tells roccv what code it holds, in the compiler's own words.
    string(REGEX MATCHALL "(,code|offload-arch)=[a-z0-9_]+" held "${arg_COMPILE}")
    list(TRANSFORM held REPLACE ".*=" "")
    list(JOIN held , held)
    file(CONFIGURE OUTPUT ${vendor}/targets.h CONTENT "#define VENDOR_TARGETS \"@held@\"\n" @ONLY)

    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${vendor})
    set(objects)
    foreach(source IN LISTS ROCCV_HIP_SOURCES)
        cmake_path(GET source STEM name)
        set(object ${vendor}/${name}.o)
        add_custom_command(
            OUTPUT ${object}
            COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${arg_COMPILER} -std=c++17 -O3 ${arg_COMPILE}
                    -I${PROJECT_SOURCE_DIR} -I${vendor} -MD -MF ${object}.d -c ${source} -o ${object}
            DEPENDS ${source}
            DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/${object}.d
            COMMENT "Building ${name}.hip for ${vendor}"
            VERBATIM)
        list(APPEND objects ${object})
    endforeach()

    string(TOUPPER ROCCV_${vendor}_LINK_FLAGS own_flags)
    separate_arguments(own_flags UNIX_COMMAND "${${own_flags}}")
    add_custom_command(
        OUTPUT ${module}
        COMMAND ${arg_COMPILER} -shared ${objects} ${arg_LINK} ${own_flags} -o ${module}
                -Xlinker --no-undefined -Xlinker --exclude-libs=ALL
        DEPENDS ${objects}
        COMMENT "Linking libroccv-${vendor}.so"
        VERBATIM)
    add_custom_target(roccv-${vendor} ALL DEPENDS ${module})
endfunction()
