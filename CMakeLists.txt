cmake_minimum_required(VERSION 3.20)
project(roccv VERSION 0.1.0 LANGUAGES C)

option(ROCCV_WERROR "Treat warnings as errors" OFF)
option(ROCCV_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE ROCCV_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wvla $<$<BOOL:${ROCCV_WERROR}>:-Werror>)
# Contraction would change results between compilers. The other two change no result: they let
# loops that round, compare or take roots vectorise.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math)
if(ROCCV_SANITIZE)
    add_compile_options(-g -fsanitize=address,undefined -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
endif()

find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)

add_subdirectory(kernels)
add_subdirectory(lib)
