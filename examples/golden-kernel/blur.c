/* The kernel under test: a 3x3 Gaussian blur of raw RGB pixels, from stdin to stdout.
 *     blur WIDTH HEIGHT u8|f32
 * -DREPLICATE_BORDER plants a typical fault, which shows only along the edges. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHANNELS = 3, MOST_SIDE = 1024 };

static union {
    unsigned char u8[MOST_SIDE * MOST_SIDE * CHANNELS];
    float f32[MOST_SIDE * MOST_SIDE * CHANNELS];
} image;

static int inside(int index, int size)
{
#ifdef REPLICATE_BORDER
    return index < 0 ? 0 : index >= size ? size - 1 : index;
#else
    return size == 1 ? 0 : index < 0 ? 1 : index >= size ? size - 2 : index;
#endif
}

static float blurred(bool is_float, int width, int height, int index)
{
    int x = index / CHANNELS % width, y = index / CHANNELS / width;
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) {
            int at = (inside(y + dy, height) * width + inside(x + dx, width)) * CHANNELS +
                     index % CHANNELS;
            sum += (float)((2 - abs(dx)) * (2 - abs(dy))) *
                   (is_float ? image.f32[at] : (float)image.u8[at]);
        }
    return sum / 16;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;
    long width = strtol(argv[1], NULL, 10), height = strtol(argv[2], NULL, 10);
    if (width < 1 || width > MOST_SIDE || height < 1 || height > MOST_SIDE)
        return EXIT_FAILURE;
    bool is_float = strcmp(argv[3], "f32") == 0;
    int count = (int)(width * height) * CHANNELS;
    if (fread(&image, is_float ? sizeof(float) : 1, (size_t)count, stdin) != (size_t)count)
        return EXIT_FAILURE;
    for (int i = 0; i < count; i++) {
        float value = blurred(is_float, (int)width, (int)height, i);
        if (is_float)
            fwrite(&value, sizeof value, 1, stdout);
        else
            putchar((int)(value + 0.5F));
    }
    return EXIT_SUCCESS;
}
