/* The words that stand for the public enums and for shapes. */
#include <stdio.h>

#include "lib/roccv.h"

const char *const roccv_type_names[] = {"u8",  "i8",  "u16", "f16", "bf16",
                                        "f32", "u32", "i32", NULL};
const char *const roccv_color_names[] = {"auto", "rgb", "gray", "rgba", "keep", "index", NULL};
const char *const roccv_profile_names[] = {"auto", "keep", "srgb", NULL};
const char *const roccv_depth_names[] = {"u8", "f32", "keep", NULL};
const char *const roccv_label_orientation_names[] = {"auto", "stored", "upright", NULL};
const char *const roccv_shapes_names[] = {"move", "fit", "drop", NULL};
const char *const roccv_yolo_task_names[] = {"auto", "detect", "segment", "pose", "obb", NULL};
const char *const roccv_reason_names[] = {"none", "size", "aspect", "sharpness", "duplicate", NULL};
const char *const roccv_dedupe_names[] = {"none", "exact", "near", NULL};

const char *const roccv_cpu_names[] = {"auto", "scalar", "portable", "avx2", "avx512", NULL};
const char *const roccv_decoder_names[] = {"auto", "cpu", "gpu", NULL};

roccv_shape_name roccv_shape_text(image_shape shape)
{
    roccv_shape_name name;
    snprintf(name.text, sizeof name.text, "%dx%dx%d %s%s", shape.width, shape.height,
             shape.channels, roccv_type_names[shape.type], shape.planar ? " chw" : "");
    return name;
}

roccv_words roccv_list_words(const char *const *words)
{
    roccv_words list = {""};
    for (size_t i = 0, used = 0; words[i]; i++, used = strlen(list.text))
        snprintf(list.text + used, sizeof list.text - used, "%s%s",
                 i == 0         ? ""
                 : words[i + 1] ? ", "
                                : " or ",
                 words[i]);
    return list;
}
