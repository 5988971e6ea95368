/* Our own decoder on the CPU, for a plain JPEG of one scan. */
#include "lib/codec/jpeg/jpeg.h"
#include "lib/codec/jpeg/scan_reader.h"

bool jpeg_decode_baseline(const encoded_image *image, const jpeg_layout *layout, image_rect cover,
                          const image_view *view)
{
    const codec_kernels *kernels = image->kernels;
    if (!kernels->run_lanes)
        return false;
    jpeg_canvas canvas = {&layout->frame, cover, *view};
    scan_reader *reader =
        scan_open(kernels, layout, image->bytes, image->scratch, kernels->canvas_bytes(&canvas));
    if (!reader)
        return false;
    canvas.workspace = image->scratch->data;
    image_rect mcus = jpeg_mcus_for(&layout->frame, cover);
    for (int row = 0; row < mcus.y + mcus.height; row++) {
        const int16_t *blocks = scan_read_row(reader);
        if (!blocks || (row >= mcus.y && !kernels->paint_mcus(&canvas, blocks, row)))
            return false;
    }
    /* Damage is often found only at a scan's end, so a file is read to there whatever the region.
     */
    return scan_check_rest(reader);
}
