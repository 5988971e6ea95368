/* The kernel under test: a 3x3 Gaussian blur, from one binary PPM on stdin to another on stdout.
 * -DREPLICATE_BORDER plants a typical fault, which shows only along the edges. */
#include <stdio.h>
#include <stdlib.h>

static int inside(int index, int size)
{
#ifdef REPLICATE_BORDER
    return index < 0 ? 0 : index >= size ? size - 1 : index;
#else
    return size == 1 ? 0 : index < 0 ? 1 : index >= size ? size - 2 : index;
#endif
}

static int blurred(const unsigned char *rgb, int width, int height, int x, int y, int channel)
{
    int sum = 8;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += (2 - abs(dx)) * (2 - abs(dy)) *
                   rgb[(inside(y + dy, height) * width + inside(x + dx, width)) * 3 + channel];
    return sum / 16;
}

int main(void)
{
    static unsigned char rgb[1 << 24];
    int width, height;
    if (scanf("P6 %4d %4d 255%*c", &width, &height) != 2 || width < 1 || height < 1 ||
        fread(rgb, 1, sizeof rgb, stdin) != (size_t)width * height * 3)
        return EXIT_FAILURE;
    printf("P6\n%d %d\n255\n", width, height);
    for (int i = 0; i < width * height * 3; i++)
        putchar(blurred(rgb, width, height, i / 3 % width, i / 3 / width, i % 3));
    return EXIT_SUCCESS;
}
