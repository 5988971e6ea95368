/* Our own JPEG decoder takes every ordinary file, at each level that has one, and gives libjpeg's
 * pixels. Other tests cannot tell, since libjpeg quietly decodes whatever it refuses. */
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

#include "kernels/cpu/cpu.h"
#include "kernels/random.h"
#include "lib/codec/decoder.h"
#include "lib/codec/jpeg/jpeg.h"

enum { TRIALS = 300, SKIPPED = 77 };

static void stay_quiet(j_common_ptr jpeg)
{
    (void)jpeg;
}

static int draw(int below)
{
    static uint64_t count;
    return random_below(random_bits(1, count++), below);
}

/* Stripes of noise, of slopes and of one grey, which make long codes, runs and empty blocks. */
static void write_rows(struct jpeg_compress_struct *jpeg)
{
    int samples = (int)jpeg->image_width * jpeg->input_components, grain = 1 << draw(9);
    JSAMPARRAY row = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, samples, 1);
    for (int y = 0; y < (int)jpeg->image_height; y++) {
        for (int i = 0; i < samples; i++)
            row[0][i] =
                (JSAMPLE)((i + 3 * y) / 200 % 3 == 2 ? 90 : i / 3 + i % 3 * y + draw(grain));
        jpeg_write_scanlines(jpeg, row, 1);
    }
}

/* Returns whether its restarts, if it has any, are as far apart as a camera's. */
static bool make_file(uint8_t **file, unsigned long *size, int trial)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    errors.output_message = stay_quiet;
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, file, size);
    int longest = trial % 3 == 0 ? 20 : trial % 10 == 1 ? 900 : 300;
    jpeg.image_width = 1 + draw(longest);
    jpeg.image_height = 1 + draw(longest);
    jpeg.input_components = draw(5) ? 3 : 1;
    jpeg.in_color_space = jpeg.input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 100 - draw(draw(2) ? 100 : 10), draw(2));
    jpeg.optimize_coding = draw(2);
    jpeg.comp_info->h_samp_factor = 1 + draw(2);
    jpeg.comp_info->v_samp_factor = 1 + draw(2);
    jpeg.restart_interval = draw(3) ? 0 : 1 + draw(300);
    jpeg_start_compress(&jpeg, TRUE);
    write_rows(&jpeg);
    jpeg_finish_compress(&jpeg);
    size_t restarts = jpeg.restart_interval
                          ? jpeg.MCUs_per_row * jpeg.MCU_rows_in_scan / jpeg.restart_interval
                          : 0;
    jpeg_destroy_compress(&jpeg);
    return restarts * 2000 < *size;
}

static bool are_same(image_view a, image_view b)
{
    for (int y = 0; y < a.shape.height; y++)
        if (memcmp(view_row(&a, y), view_row(&b, y), shape_row_bytes(a.shape)) != 0)
            return false;
    return true;
}

/* Returns what is wrong, or NULL. */
static const char *check_region(image_decoder *decoder, image_view whole, image_rect wanted,
                                bool is_ordinary)
{
    const jpeg_layout *layout = decoder_plain_layout(decoder, whole.shape);
    image_rect cover = decoder_cover(decoder, wanted);
    image_shape shape = shape_resized(whole.shape, cover.width, cover.height);
    image_view ours = view_packed(malloc(shape_bytes(shape)), shape);
    const char *fault = NULL;
    if (!layout || !jpeg_decode_baseline(&decoder->image, layout, cover, &ours))
        fault = is_ordinary ? "it was refused" : NULL;
    else if (!are_same(view_crop(ours, rect_moved(wanted, -cover.x, -cover.y)),
                       view_crop(whole, wanted)))
        fault = "its pixels differ";
    free(ours.data);
    return fault;
}

static const char *check_file(const codec_kernels *kernels, int trial)
{
    uint8_t *file = NULL;
    unsigned long size = 0;
    bool is_ordinary = make_file(&file, &size, trial);
    image_decoder decoder = {{draw(2) ? ROCCV_COLOR_RGB : ROCCV_COLOR_KEEP},
                             .kernels = cpu_codec_kernels(CPU_SCALAR)};
    roccv_error error;
    image_info info = {0};
    bool is_open = decoder_open(&decoder, file, size, &info, &error);
    image_view whole = view_packed(malloc(shape_bytes(info.shape) + 1), info.shape);
    image_rect wanted = shape_rect(info.shape);
    const char *fault =
        is_open && decoder_decode(&decoder, wanted, &whole, &error) ? NULL : "libjpeg refused it";
    decoder.image.kernels = kernels;
    for (int i = 0; i < 3 && !fault; i++) {
        fault = check_region(&decoder, whole, wanted, is_ordinary);
        wanted = (image_rect){draw(info.shape.width), draw(info.shape.height)};
        wanted.width = 1 + draw(info.shape.width - wanted.x);
        wanted.height = 1 + draw(info.shape.height - wanted.y);
    }
    decoder_release(&decoder);
    free(whole.data);
    free(file);
    return fault;
}

int main(void)
{
    int checked = 0, failed = 0;
    for (cpu_level level = CPU_SCALAR; level <= cpu_best_level(); level++)
        for (int trial = 0; trial < TRIALS && cpu_codec_kernels(level)->run_lanes; trial++) {
            const char *fault = check_file(cpu_codec_kernels(level), trial);
            if (fault)
                printf("level %d, trial %d: %s\n", level, trial, fault);
            checked++;
            failed += fault != NULL;
        }
    printf("%d files, %d failed\n", checked, failed);
    return checked == 0 ? SKIPPED : failed > 0;
}
