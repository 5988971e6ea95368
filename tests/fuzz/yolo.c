/* A label file is refused; or it is read, and what is written of it, for any task, can be read. */
#include "lib/annotations/yolo_write.h"
#include "tests/fuzz/boxes.h"

/* Returns the number of lines. */
static size_t survey(yolo_folder *folder, yolo_census *census)
{
    roccv_error error;
    yolo_file file = {0};
    size_t lines = 0;
    yolo_file_load(&file, folder->pattern, &error);
    for (; yolo_file_has_line(&file); lines++)
        if (yolo_file_take_line(&file, &error))
            insist(yolo_census_add(census, &file, &error) &&
                       yolo_extend_classes(&folder->set->categories,
                                           (size_t)imin((int)file.category, 99) + 1, &error),
                   error.message);
    yolo_file_free(&file);
    return lines;
}

static void write_and_read(yolo_folder folder, const image_plan *plan, roccv_yolo_task task)
{
    roccv_error error;
    yolo_writer writer;
    byte_buffer text = {0};
    input_sample sample = {0};
    if (!yolo_writer_open(&writer, folder.set, folder.layout, task, &error))
        return;
    insist(yolo_print_boxes(&writer, plan->boxes.items, plan->boxes.count, fuzzed_shape, &text,
                            &error),
           error.message);
    as_file(text.data, text.size);
    folder.layout = writer.layout;
    insist(yolo_load_boxes(&folder, &(coco_image){.box_count = plan->boxes.count}, fuzzed_shape,
                           &sample, &error),
           error.message);
    sample_free(&sample);
    buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (int task = ROCCV_YOLO_AUTO; task <= ROCCV_YOLO_OBB; task++) {
        roccv_error error;
        coco_set set = {.path = "labels"};
        yolo_folder folder = {set.path, .layout = {task}, .set = &set};
        yolo_census census = {0};
        input_sample sample = {0};
        image_plan plan = {.error = &error};
        snprintf(folder.pattern, sizeof folder.pattern, "%s", as_file(data, size));
        coco_image image = {.box_count = survey(&folder, &census)};
        const roccv_box *boxes =
            yolo_census_decide(&census, &folder.layout, &error)
                ? yolo_load_boxes(&folder, &image, fuzzed_shape, &sample, &error)
                : NULL;
        set.most_keypoints = folder.layout.keypoints;
        if (boxes && image.box_count > 0) {
            move_about(&plan, boxes, image.box_count);
            for (int written = ROCCV_YOLO_DETECT; written <= ROCCV_YOLO_OBB; written++)
                write_and_read(folder, &plan, written);
        }
        plan_free(&plan);
        sample_free(&sample);
        array_free(&census.by_length);
        coco_free(&set);
    }
    return 0;
}
