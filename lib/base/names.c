#include "lib/roccv.h"

const char *const roccv_type_names[] = {"u8", "i8", "u16", "f16", "bf16", "f32", "u32", NULL};
const char *const roccv_color_names[] = {"auto", "rgb", "gray", "rgba", "keep", "index", NULL};
const char *const roccv_depth_names[] = {"u8", "f32", "keep", NULL};
