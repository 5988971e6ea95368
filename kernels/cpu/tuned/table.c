/* This level's table. A primitive that is left out runs as the reference. */
#include "kernels/cpu/table.h"

#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/vector.h"

const cpu_table LEVELED(cpu_table) = {
    .kernels =
        {
            [PRIMITIVE_POINT] = {LEVELED(point), NULL},
            [PRIMITIVE_TRANSPOSE] = {LEVELED(transpose), NULL},
            [PRIMITIVE_PAD] = {LEVELED(pad), NULL},
            [PRIMITIVE_RESAMPLE] = {LEVELED(resample), LEVELED(resample_workspace)},
            [PRIMITIVE_FILTER] = {LEVELED(filter), LEVELED(filter_workspace)},
            [PRIMITIVE_LUMA_SUM] = {LEVELED(luma_sum), NULL},
            [PRIMITIVE_BOX] = {LEVELED(box), LEVELED(box_workspace)},
            [PRIMITIVE_MEDIAN] = {LEVELED(median), LEVELED(median_workspace)},
            [PRIMITIVE_ERODE] = {LEVELED(morphology), LEVELED(morphology_workspace)},
            [PRIMITIVE_DILATE] = {LEVELED(morphology), LEVELED(morphology_workspace)},
            [PRIMITIVE_COMBINE] = {LEVELED(combine), NULL},
            [PRIMITIVE_OVERLAY] = {LEVELED(overlay), NULL},
            [PRIMITIVE_HISTOGRAM] = {LEVELED(histogram), NULL},
            [PRIMITIVE_TONE_TILES] = {LEVELED(tone_tiles), LEVELED(tone_tiles_workspace)},
            [PRIMITIVE_RANGE] = {LEVELED(range), NULL},
            [PRIMITIVE_NOISE] = {LEVELED(noise), NULL},
            [PRIMITIVE_FILL] = {LEVELED(fill), NULL},
            [PRIMITIVE_TO_NV12] = {LEVELED(to_nv12), NULL},
            [PRIMITIVE_FROM_NV12] = {LEVELED(from_nv12), NULL},
            [PRIMITIVE_JPEG] = {LEVELED(jpeg), LEVELED(jpeg_workspace)},
            [PRIMITIVE_STENCIL] = {LEVELED(stencil), LEVELED(stencil_workspace)},
            [PRIMITIVE_WARP] = {LEVELED(warp), NULL},
            [PRIMITIVE_PROFILE] = {LEVELED(profile), NULL},
            [PRIMITIVE_FIELD] = {LEVELED(field), NULL},
            [PRIMITIVE_GRAY_SUMS] = {LEVELED(gray_sums), NULL},
            [PRIMITIVE_COMPONENTS] = {LEVELED(components), LEVELED(components_workspace)},
            [PRIMITIVE_COMPONENT_ROWS] = {LEVELED(component_rows),
                                          LEVELED(component_rows_workspace)},
            [PRIMITIVE_HOG_CELLS] = {LEVELED(hog_cells), LEVELED(hog_cells_workspace)},
        },
    .codecs =
        {
#ifdef X86
            .run_lanes = LEVELED(run_lanes),
            .canvas_bytes = LEVELED(canvas_bytes),
            .paint_mcus = LEVELED(paint_mcus),
#endif
            .unfilter = LEVELED(unfilter),
        },
};
