#include "lib/source/label_orientation.h"

#include "lib/base/error.h"
#include "lib/base/shape.h"

static bool may_fit(image_shape size, image_shape image)
{
    return size.width == 0 || size.height == 0 || shape_same_size(size, image);
}

bool label_orientation(label_frame labels, const image_info *image, int *orientation,
                       roccv_error *error)
{
    bool fits_stored = may_fit(labels.size, image->shape);
    bool fits_upright = may_fit(labels.size, shape_upright(image->shape, image->orientation));
    bool is_said = labels.said != ROCCV_LABELS_AUTO;
    bool lies_as_stored = is_said ? labels.said == ROCCV_LABELS_STORED : fits_stored;
    *orientation = lies_as_stored ? image->orientation : 1;
    if (!is_said && fits_stored && fits_upright && image->orientation != 1)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "the image has an EXIF orientation, and size does not tell whether it was "
                    "labelled before or after that was applied; give %s stored or upright",
                    labels.option);
    return (lies_as_stored ? fits_stored : fits_upright) || !(fits_stored || fits_upright) ||
           FAIL(error, ROCCV_BAD_INPUT, "it has the size of the image %s, against %s %s",
                fits_stored ? "as stored" : "when upright", labels.option,
                roccv_label_orientation_names[labels.said]);
}
