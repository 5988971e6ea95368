# A libFuzzer program for each parser that roccv has of its own. Without ROCCV_FUZZ they are only
# compiled, which keeps them in step with the library.
function(add_fuzzer name source)
    if(ROCCV_FUZZ)
        add_executable(fuzz-${name} ${source})
        target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz-${name} OBJECT ${source})
    endif()
    target_link_libraries(fuzz-${name} PRIVATE roccv_lib)
    target_compile_definitions(fuzz-${name} PRIVATE ${ARGN})
endfunction()

foreach(codec bmp gif npy png pnm tga tiff)
    add_fuzzer(${codec} image.c FUZZED_CODEC=${codec}_codec)
endforeach()
foreach(name coco exif gpu_jpeg icc jpeg list manifest pipeline png_rows resume safetensors stream synth tar yaml yolo)
    add_fuzzer(${name} ${name}.c)
endforeach()
