/* Telling a folder's task from its lines. Most of them decide, so that a bad line fails only its
 * own image. */
#include "lib/annotations/yolo.h"
#include "lib/base/error.h"

/* In widths of the image. Labels overhang a little; half of all polygons, as boxes, by more. */
#define LIKELY_OVERHANG 0.1

static bool fits_image(double center, double side)
{
    return side >= 0 && fabs(center - 0.5) + side / 2 <= 0.5 + LIKELY_OVERHANG;
}

static void count_visibilities(yolo_census *census, const double *values, size_t count)
{
    bool has_visible = false;
    if (count % 3 == 2)
        return;
    for (size_t i = 2; i < count; i += 3) {
        if (values[i] != 0 && values[i] != 1 && values[i] != 2)
            return;
        has_visible |= values[i] == 2;
    }
    census->like_visibilities++;
    census->has_visible |= has_visible;
}

bool yolo_census_add(yolo_census *census, const yolo_file *file, roccv_error *error)
{
    const double *values = file->values.items;
    size_t count = file->values.count;
    if (count <= YOLO_BOX_NUMBERS + 1) {
        census->boxes += count >= YOLO_BOX_NUMBERS;
        return true;
    }
    if (!array_extend(&census->by_length, count + 1, error))
        return false;
    census->by_length.items[count]++;
    census->longer++;
    census->like_boxes += fits_image(values[0], values[2]) && fits_image(values[1], values[3]);
    count_visibilities(census, values + YOLO_BOX_NUMBERS, count - YOLO_BOX_NUMBERS);
    return true;
}

static size_t commonest_length(const yolo_census *census)
{
    size_t best = 0;
    for (size_t i = 0; i < census->by_length.count; i++)
        best = census->by_length.items[i] > census->by_length.items[best] ? i : best;
    return best;
}

static bool are_most(size_t some, size_t all)
{
    return 2 * some > all;
}

/* Polygons differ in length, and the lines of the other tasks do only by a score. */
static bool are_alike(const yolo_census *census, size_t length)
{
    size_t alike = 0;
    for (size_t i = length - 1; i <= length + 1 && i < census->by_length.count; i++)
        alike += census->by_length.items[i];
    return 3 * alike >= 2 * census->longer;
}

static roccv_yolo_task likeliest_task(const yolo_census *census)
{
    if (census->longer == 0 || census->boxes > census->longer)
        return ROCCV_YOLO_DETECT;
    return census->has_visible && are_most(census->like_visibilities, census->longer)
               ? ROCCV_YOLO_POSE
               : ROCCV_YOLO_SEGMENT;
}

static bool decide_task(const yolo_census *census, yolo_layout *layout, roccv_error *error)
{
    size_t length = commonest_length(census);
    layout->task = layout->keypoints ? ROCCV_YOLO_POSE : likeliest_task(census);
    if (layout->task != ROCCV_YOLO_SEGMENT || !are_alike(census, length))
        return true;
    if (length / 2 == YOLO_CORNER_NUMBERS / 2)
        return FAIL(error, ROCCV_BAD_USAGE,
                    "its lines have four points, which may be rotated boxes or polygons; give "
                    "--yolo-task obb or segment");
    return 2 * census->like_boxes < census->longer ||
           FAIL(error, ROCCV_BAD_USAGE,
                "its lines have %zu numbers after the class, which may be a polygon, or a box and "
                "keypoints; give --yolo-task segment or pose",
                length);
}

bool yolo_census_decide(const yolo_census *census, yolo_layout *layout, roccv_error *error)
{
    if (layout->task == ROCCV_YOLO_AUTO && !decide_task(census, layout, error))
        return false;
    if (layout->task != ROCCV_YOLO_POSE || layout->keypoints)
        return true;
    if (!are_most(census->like_visibilities, census->longer))
        return FAIL(error, ROCCV_BAD_USAGE,
                    "its lines do not tell how many keypoints they have; give --yolo-data with a "
                    "YAML file that says so, as in 'kpt_shape: [17, 2]'");
    layout->keypoint_numbers = 3;
    layout->keypoints = (commonest_length(census) - YOLO_BOX_NUMBERS) / 3;
    return true;
}
