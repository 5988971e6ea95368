/* Reading back the masks and boxes that a manifest says were written. */
#include <unistd.h>

#include "lib/annotations/coco_write.h"
#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/record/recorded.h"

static output_state compared(content_hash hash, const char *recorded)
{
    return same_if(strcmp(hash.hex, recorded) == 0);
}

output_state recorded_check_mask(const manifest_record *record, roccv_error *error)
{
    const annotation_record *own = &record->annotations;
    if (access(own->mask_output, F_OK) != 0)
        return OUTPUT_MISSING;
    if (own->mask_output_hash)
        return recorded_check_bytes(own->mask_output, 0, UINT64_MAX, own->mask_output_hash, error);
    roccv_decode_options options = {ROCCV_COLOR_INDEX, .no_orient = true, .max_pixels = UINT64_MAX};
    roccv_images *file = roccv_images_open(own->mask_output, &options, error);
    roccv_image mask;
    output_state state = OUTPUT_UNREADABLE;
    if (file && roccv_images_count(file) != 1)
        state = OUTPUT_CHANGED;
    else if (file && roccv_images_read(file, 0, &mask, error))
        state = compared(hash_bytes(mask.pixels.data, shape_bytes(mask.pixels.shape)), own->mask);
    roccv_images_close(file);
    return state;
}

static bool read_written_boxes(roccv_manifest *manifest, roccv_error *error)
{
    coco_set *set = &manifest->boxes;
    set->wants_digests = true;
    set->is_traced = manifest->job.annotations.traces_objects;
    return coco_read(set, manifest->boxes_output, error) &&
           ((set->images.count <= manifest->coco_images && set->orphans == 0) ||
            FAIL(error, ROCCV_BAD_INPUT, "it holds images or annotations that were not written"));
}

output_state recorded_check_boxes(roccv_manifest *manifest, const manifest_record *record,
                                  roccv_error *error)
{
    coco_set *set = &manifest->boxes;
    if (access(manifest->boxes_output, F_OK) != 0)
        return OUTPUT_MISSING;
    if (!set->path && !read_written_boxes(manifest, error)) {
        coco_free(set);
        *set = (coco_set){0};
        return OUTPUT_UNREADABLE;
    }
    const annotation_record *own = &record->annotations;
    const coco_image *image = coco_image_with_id(set, own->image_id);
    if (!image || image->fault)
        return OUTPUT_CHANGED;
    if (own->boxes_output_hash)
        return compared(coco_written_hash(image), own->boxes_output_hash);
    return compared(coco_hash_boxes(coco_boxes_of(set, image), image->box_count), own->boxes);
}
