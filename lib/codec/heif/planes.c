#include "lib/codec/heif/planes.h"

#include "kernels/element.h"

enum { MATRIX_IDENTITY = 0, MATRIX_YCGCO = 8, MATRIX_OF_PRIMARIES = 12, PIECE = 256 };

/* The shares of red and blue in luma, by the number of the matrix. 2 is "unspecified". 12 goes by
 * the primaries, and here is Display P3's: the others have a matrix of their own number. */
static const float luma_shares[][2] = {
    [1] = {0.2126f, 0.0722f}, [2] = {0.299f, 0.114f},     [4] = {0.3f, 0.11f},
    [5] = {0.299f, 0.114f},   [6] = {0.299f, 0.114f},     [7] = {0.212f, 0.087f},
    [9] = {0.2627f, 0.0593f}, [12] = {0.22897f, 0.07929f}};

static int matrix_number(video_colors colors)
{
    return colors.matrix == MATRIX_OF_PRIMARIES ? colors.primaries : colors.matrix;
}

bool planes_can_convert(video_colors colors)
{
    int number = matrix_number(colors);
    return colors.matrix == MATRIX_IDENTITY || colors.matrix == MATRIX_YCGCO ||
           (number < (int)COUNT_OF(luma_shares) && luma_shares[number][0] > 0);
}

typedef struct {
    float rows[3][3];
} ycbcr_matrix;

static ycbcr_matrix matrix_of(int number)
{
    if (number == MATRIX_IDENTITY)
        return (ycbcr_matrix){{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}};
    if (number == MATRIX_YCGCO)
        return (ycbcr_matrix){{{1, -1, 1}, {1, 1, 0}, {1, -1, -1}}};
    float red = luma_shares[number][0], blue = luma_shares[number][1], green = 1 - red - blue;
    return (ycbcr_matrix){{{1, 0, 2 * (1 - red)},
                           {1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green},
                           {1, 2 * (1 - blue), 0}}};
}

static void add_samples(float *restrict sums, const image_view *plane, int x, int y, int count,
                        float weight)
{
    const uint8_t *row = view_at(plane, x, iclamp(y, 0, plane->shape.height - 1), 0);
    for (int i = 0; plane->shape.type == TYPE_U8 && i < count; i++)
        sums[i] += weight * (float)row[i];
    for (int i = 0; plane->shape.type == TYPE_U16 && i < count; i++)
        sums[i] += weight * (float)((const uint16_t *)row)[i];
}

/* The sums are of quarters and sixteenths, and so are exact. */
static void read_chroma(float *levels, const video_picture *picture, int index, image_rect piece)
{
    const image_view *plane = &picture->planes[index];
    int across = picture->format.halvings_across, y = piece.y >> picture->format.halvings_down;
    int first = imax((piece.x >> across) - 1, 0);
    int count = imin(((piece.x + piece.width - 1) >> across) + 2, plane->shape.width) - first;
    float row[PIECE + 4] = {0};
    add_samples(row + 1, plane, first, y, count, 0.75f);
    add_samples(row + 1, plane, first, y + picture->format.halvings_down * (piece.y % 2 * 2 - 1),
                count, 0.25f);
    row[0] = row[1];
    row[count + 1] = row[count];
    for (int i = 0, x = piece.x; i < piece.width; i++, x++) {
        int own = (x >> across) + 1 - first;
        levels[i] = 0.75f * row[own] + 0.25f * row[own + across * (x % 2 * 2 - 1)];
    }
}

/* Luma goes to 0..1, and chroma to either side of 0. */
static void read_plane(float *levels, const video_picture *picture, int index, image_rect piece)
{
    if (index > 0) {
        read_chroma(levels, picture, index, piece);
    } else {
        memset(levels, 0, (size_t)piece.width * sizeof *levels);
        add_samples(levels, picture->planes, piece.x, piece.y, piece.width, 1);
    }
    bool is_signed = index > 0 && picture->colors.matrix != MATRIX_IDENTITY;
    bool is_full = picture->colors.is_full_range;
    float unit = (float)(1 << (picture->format.bits - 8));
    float zero = unit * (is_signed ? 128.f : is_full ? 0.f : 16.f);
    float scale = 1 / (is_full ? 256 * unit - 1 : unit * (is_signed ? 224.f : 219.f));
    for (int i = 0; i < piece.width; i++)
        levels[i] = (levels[i] - zero) * scale;
}

static void store_channel(const image_view *to, int x, int y, int channel, const float *levels,
                          int count)
{
    int32_t whole[PIECE];
    float white = type_white(to->shape.type);
    for (int i = 0; i < count; i++)
        whole[i] = (int32_t)(fclamp(levels[i], 0, 1) * white + 0.5f);
    uint8_t *row = view_at(to, x, y, channel);
    ptrdiff_t step = to->shape.channels;
    for (int i = 0; to->shape.type == TYPE_U8 && i < count; i++)
        row[i * step] = (uint8_t)whole[i];
    for (int i = 0; to->shape.type == TYPE_U16 && i < count; i++)
        ((uint16_t *)row)[i * step] = (uint16_t)whole[i];
}

static void convert_piece(const planes_conversion *job, const ycbcr_matrix *matrix, int x, int y,
                          int count)
{
    image_rect piece = {job->x + x, job->y + y, count, 1};
    int colors = job->picture->format.planes;
    float planes[3][PIECE], alpha[PIECE], made[PIECE];
    for (int i = 0; i < colors; i++)
        read_plane(planes[i], job->picture, i, piece);
    if (job->alpha) {
        read_plane(alpha, job->alpha, 0, piece);
        store_channel(&job->to, x, y, colors, alpha, count);
    }
    for (int c = 0; c < colors; c++) {
        const float *weights = matrix->rows[c];
        for (int i = 0; i < count; i++)
            made[i] = colors == 1 ? planes[0][i]
                                  : weights[0] * planes[0][i] + weights[1] * planes[1][i] +
                                        weights[2] * planes[2][i];
        for (int i = 0; job->alpha && job->is_premultiplied && i < count; i++)
            made[i] = alpha[i] > 0 ? made[i] / alpha[i] : 0;
        store_channel(&job->to, x, y, c, made, count);
    }
}

void planes_convert(void *conversion, image_rect band)
{
    const planes_conversion *job = conversion;
    ycbcr_matrix matrix = matrix_of(matrix_number(job->picture->colors));
    for (int y = band.y; y < band.y + band.height; y++)
        for (int x = 0; x < band.width; x += PIECE)
            convert_piece(job, &matrix, x, y, imin(PIECE, band.width - x));
}
