/* A data set's YAML file is refused as the user's mistake, or gives twins that can be swapped. */
#include "lib/annotations/yolo.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    roccv_error error;
    yolo_layout layout = {0};
    category_list categories = {0};
    if (yolo_parse_data(&(byte_buffer){(uint8_t *)data, size}, &layout, &categories, &error)) {
        insist(twins_are_mutual(&categories.twins), "flip_idx pairs the keypoints");
        FOR_EACH (category, &categories.all)
            insist(twins_are_mutual(&category->twins), "their names pair them");
    } else {
        insist(error.status == ROCCV_BAD_USAGE, error.message);
    }
    char *text = as_text(data, size);
    insist(!categories_set_twins(&categories, text, &error) || twins_are_mutual(&categories.twins),
           "--flip-idx pairs them");
    free(text);
    categories_free(&categories);
    return 0;
}
