#include <stdio.h>

#include "lib/roccv.h"

const char *const roccv_type_names[] = {"u8", "i8", "u16", "f16", "bf16", "f32", "u32", NULL};
const char *const roccv_color_names[] = {"auto", "rgb", "gray", "rgba", "keep", "index", NULL};
const char *const roccv_depth_names[] = {"u8", "f32", "keep", NULL};

const char *const roccv_cpu_names[] = {"auto", "scalar", "portable", "avx2", "avx512", NULL};

roccv_shape_name roccv_shape_text(image_shape shape)
{
    roccv_shape_name name;
    snprintf(name.text, sizeof name.text, "%dx%dx%d %s%s", shape.width, shape.height,
             shape.channels, roccv_type_names[shape.type], shape.planar ? " chw" : "");
    return name;
}
