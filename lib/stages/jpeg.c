/* JPEG distortion. */
#include "lib/stages/stages.h"

enum { JPEG_QUALITY, JPEG_CHROMA };
enum { CHROMA_420, CHROMA_444 };

/* The example tables of ITU-T T.81, annex K, which libjpeg uses for quality 50. */
static const uint8_t base_steps[2 * JPEG_BLOCK][JPEG_BLOCK] = {
    {16, 11, 10, 16, 24, 40, 51, 61},     {12, 12, 14, 19, 26, 58, 60, 55},
    {14, 13, 16, 24, 40, 57, 69, 56},     {14, 17, 22, 29, 51, 87, 80, 62},
    {18, 22, 37, 56, 68, 109, 103, 77},   {24, 35, 55, 64, 81, 104, 113, 92},
    {49, 64, 78, 87, 103, 121, 120, 101}, {72, 92, 95, 98, 112, 100, 103, 99},

    {17, 18, 24, 47, 99, 99, 99, 99},     {18, 21, 26, 66, 99, 99, 99, 99},
    {24, 26, 56, 99, 99, 99, 99, 99},     {47, 66, 99, 99, 99, 99, 99, 99},
    {99, 99, 99, 99, 99, 99, 99, 99},     {99, 99, 99, 99, 99, 99, 99, 99},
    {99, 99, 99, 99, 99, 99, 99, 99},     {99, 99, 99, 99, 99, 99, 99, 99},
};

static void lower_jpeg(image_plan *plan, const stage_arg *args)
{
    int quality = arg_int(args[JPEG_QUALITY]),
        percent = quality < 50 ? 5000 / quality : 200 - 2 * quality;
    uint8_t steps[2 * JPEG_COEFFICIENTS];
    for (int i = 0; i < 2 * JPEG_COEFFICIENTS; i++)
        steps[i] = (uint8_t)iclamp(
            (base_steps[i / JPEG_BLOCK][i % JPEG_BLOCK] * percent + 50) / 100, 1, 255);

    image_shape shape = plan_shape(plan);
    float white = plan_white(plan);
    if (shape.type != TYPE_U8)
        emit_point(plan,
                   (point_op){POINT_QUANTIZE, TYPE_U8, .a = {quantize_scale(TYPE_U8) / white}});
    if (shape.planar)
        emit_layout(plan, false);
    emit_jpeg(plan, (jpeg_params){arg_int(args[JPEG_CHROMA]) == CHROMA_420}, steps);
    if (shape.planar)
        emit_layout(plan, true);
    if (shape.type != TYPE_U8)
        emit_linear(plan, shape.type, white / 255, 0);
}

const stage_def stage_jpeg = {
    .name = "jpeg",
    .summary = "distort the image as saving and loading it as JPEG would",
    .reference = "torchvision's jpeg",
    .tolerance = EXACT,
    .examples = WORDS("jpeg=75", "jpeg=1..100", "jpeg=1..100,chroma=444"),
    .positional = 1,
    .args = {{"quality", "as in libjpeg", ARG_NUMBER, WHOLE(1, 100), .presence = REQUIRED},
             {"chroma", "420 halves the colour's resolution", ARG_CHOICE,
              .choices = WORDS("420", "444")}},
    .lower = lower_jpeg,
};
