/* A COCO file is refused as the user's mistake; or it is read, and can be written and read again.
 */
#include "lib/annotations/coco_write.h"

#include "tests/fuzz/boxes.h"

typedef struct {
    size_t images, boxes;
    content_hash last;
} written_set;

static written_set write_clipped(coco_set *set, const char *path)
{
    roccv_error error;
    coco_writer writer = {set, 1};
    image_shape shape = fuzzed_shape;
    input_sample sample = {0};
    image_plan plan = {.error = &error};
    written_set written = {0};
    insist(coco_writer_open(&writer, path, &error), error.message);
    for (size_t i = 0; i < set->images.count; i++) {
        const coco_image *image = &set->images.items[i];
        const roccv_box *read =
            image->fault ? NULL : coco_load_boxes(set, image, shape, &sample, &error);
        if (!read)
            continue;
        move_about(&plan, read, image->box_count);
        const roccv_box *boxes = plan.boxes.items;
        size_t count = plan.boxes.count;
        char name[32];
        snprintf(name, sizeof name, "%zu.png", i);
        coco_receipt receipt;
        insist(coco_writer_add(&writer, &(coco_result){image, i, 0, name, -1, shape, boxes, count},
                               &receipt, &error),
               error.message);
        written = (written_set){written.images + 1, written.boxes + count, receipt.hash};
    }
    insist(coco_writer_publish(&writer, &error), error.message);
    coco_writer_close(&writer);
    plan_free(&plan);
    sample_free(&sample);
    return written;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    roccv_error error;
    coco_set set = {0}, again = {.wants_digests = true};
    if (coco_read(&set, as_file(data, size), &error)) {
        char path[64];
        snprintf(path, sizeof path, "%s/roccv-fuzz-%d.json", P_tmpdir, getpid());
        written_set written = write_clipped(&set, path);
        insist(coco_read(&again, path, &error), error.message);
        insist(again.images.count == written.images && again.boxes.count == written.boxes,
               "nothing is lost on the way");
        insist(written.images == 0 ||
                   strcmp(coco_written_hash(&again.images.items[written.images - 1]).hex,
                          written.last.hex) == 0,
               "an image has the hash that it was written with");
        unlink(path);
    } else {
        insist(error.status == ROCCV_BAD_USAGE, error.message);
    }
    coco_free(&set);
    coco_free(&again);
    return 0;
}
