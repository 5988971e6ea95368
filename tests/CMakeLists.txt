file(GLOB sources CONFIGURE_DEPENDS checkasm/*.c)
add_executable(checkasm ${sources})
target_link_libraries(checkasm PRIVATE roccv_lib)
add_test(NAME checkasm COMMAND checkasm)

# The examples are too small for streaming stores, and for a second tile along a row.
foreach(pipeline "pad=to=1536x1024|flip=h" "resize=1536x1024|gauss=3|normalize"
                 "pad=to=1920x1080,border=reflect"
                 "resize=2400x700|line=5:9:2390:40,6|text=streams,1000,300,size=90"
                 "resize=9000x12|blur=5|gradient=5|median=5|jpeg=50")
    add_test(NAME "checkasm ${pipeline}"
             COMMAND checkasm --cpu-only --trials 2 --chains 0 --longest 500 ${pipeline})
endforeach()

# A random image is seldom halved exactly, or shrunk steeply, which a GPU has kernels for; or large
# enough to need a second block of those that take many pixels each.
foreach(pipeline "resize=556x62|hqresize=278x31"
                 "resize=60x40|hqresize=30x20,down=cubic|crop=21x9,x=7,y=10|flip=h"
                 "resize=1571x67|autocontrast|color=hsv|convert=u8|equalize"
                 "resize=3x4000|hqresize=2x2"
                 "resize=90x70|median=7|median=9|convert=f32|median=7|median=9|median=13x11"
                 "resize=5x3|convert=f32|median=63x3"
                 "resize=50x44|convert=f32|resize=25x22"
                 "resize=700x90|line=10:10:600:80,3|gray|threshold=128|despeckle=9|components")
    add_test(NAME "checkasm ${pipeline}" COMMAND checkasm --trials 8 --chains 0 ${pipeline})
    set_tests_properties("checkasm ${pipeline}" PROPERTIES LABELS gpu)
endforeach()

# A GPU has a kernel for each small window and number of channels.
foreach(pipeline "blur=3|blur=5|blur=7|blur=9" "erode=3|dilate=5|erode=7|dilate=9"
                 "gauss=3|gauss=5|gauss=7|gauss=9")
    add_test(NAME "checkasm ${pipeline}" COMMAND checkasm --trials 48 --chains 0 --longest 48 ${pipeline})
    set_tests_properties("checkasm ${pipeline}" PROPERTIES LABELS gpu)
endforeach()

add_executable(own-decoder own_decoder.c)
target_link_libraries(own-decoder PRIVATE roccv_lib)
add_test(NAME "own JPEG decoder" COMMAND own-decoder)
set_tests_properties("own JPEG decoder" PROPERTIES SKIP_RETURN_CODE 77)

add_subdirectory(fuzz)
