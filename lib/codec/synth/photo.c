/* Only the operations that IEEE 754 rounds exactly are used, so every machine paints the same. */
#include "lib/codec/synth/photo.h"

#include "kernels/random.h"

enum { STREAM_SCENE, STREAM_CLOUD, STREAM_FOLIAGE, STREAM_GRAIN, STREAM_RIDGE };

/* Zenith, horizon and land, at noon, at dusk, at dawn and in autumn. */
static const float palettes[][3][3] = {
    {{0.16f, 0.42f, 0.80f}, {0.78f, 0.89f, 0.96f}, {0.16f, 0.38f, 0.12f}},
    {{0.20f, 0.18f, 0.45f}, {0.99f, 0.60f, 0.32f}, {0.17f, 0.10f, 0.20f}},
    {{0.30f, 0.52f, 0.72f}, {0.98f, 0.80f, 0.70f}, {0.07f, 0.26f, 0.28f}},
    {{0.18f, 0.50f, 0.66f}, {0.96f, 0.88f, 0.66f}, {0.52f, 0.24f, 0.08f}},
};

INLINE float mix(float from, float to, float amount)
{
    return from + (to - from) * amount;
}

INLINE float ease(float t)
{
    t = fclamp(t, 0, 1);
    return t * t * (3 - 2 * t);
}

INLINE float lattice(uint64_t key, int x, int y)
{
    return random_unit(random_bits(key, (uint64_t)y << 32 | (uint64_t)x)) - 0.5f;
}

/* Smooth noise in -0.5..0.5. It keeps the cell that it was last asked about, which is nearly always
 * the next pixel's too. */
typedef struct {
    uint64_t key;
    float frequency, down;
    int row, cell;
    float left, right;
} noise_line;

static noise_line noise_along(uint64_t key, float frequency, float y)
{
    int row = (int)y;
    return (noise_line){key, frequency, ease(y - (float)row), row, -1, 0, 0};
}

INLINE float noise_at(noise_line *line, float x)
{
    x *= line->frequency;
    int cell = (int)x, row = line->row;
    if (cell != line->cell) {
        uint64_t key = line->key;
        line->cell = cell;
        line->left = mix(lattice(key, cell, row), lattice(key, cell, row + 1), line->down);
        line->right = mix(lattice(key, cell + 1, row), lattice(key, cell + 1, row + 1), line->down);
    }
    return mix(line->left, line->right, ease(x - (float)cell));
}

photo_scene photo_make(uint64_t key, int width, int height)
{
    uint64_t draws = random_bits(key, STREAM_SCENE);
    photo_scene scene = {.key = key, .pixel = 1 / (float)height};
    scene.sun_x = mix(0.2f, 0.8f, random_unit(random_bits(draws, 0))) * (float)width * scene.pixel;
    scene.sun_y = mix(0.14f, 0.32f, random_unit(random_bits(draws, 1)));
    const float(*palette)[3] = palettes[random_below(random_bits(draws, 2), COUNT_OF(palettes))];
    for (int c = 0; c < 3; c++) {
        float tint = 0.08f * (random_unit(random_bits(draws, 3 + c)) - 0.5f);
        scene.zenith[c] = palette[0][c] + tint;
        scene.horizon[c] = palette[1][c];
        scene.land[c] = palette[2][c] + tint;
    }
    return scene;
}

photo_column photo_column_at(const photo_scene *scene, int x)
{
    photo_column column;
    for (int ridge = 0; ridge < LANDSCAPE_RIDGES; ridge++) {
        uint64_t key = random_bits(scene->key, STREAM_RIDGE + ridge);
        float height = 0.42f + 0.11f * (float)ridge, frequency = 3 - 0.4f * (float)ridge;
        float amplitude = 0.22f;
        for (int octave = 0; octave < 6; octave++) {
            noise_line line = noise_along(key, frequency, (float)octave);
            height += amplitude * noise_at(&line, (float)x * scene->pixel);
            frequency *= 2.3f;
            amplitude *= 0.42f;
        }
        column.ridges[ridge] = height;
    }
    return column;
}

INLINE void paint_sky(const photo_scene *scene, noise_line clouds[3], float x, float y, float *rgb)
{
    static const float sunlight[] = {1.0f, 0.97f, 0.86f};
    float dx = x - scene->sun_x, dy = y - scene->sun_y, distance = sqrtf(dx * dx + dy * dy);
    float disc = fclamp((0.05f - distance) / scene->pixel + 0.5f, 0, 1);
    float sun = mix(0.012f / (0.016f + distance * distance), 1, disc);
    float cloud = 0.55f * ease(2 * noise_at(&clouds[0], x) + noise_at(&clouds[1], x) +
                               0.4f * noise_at(&clouds[2], x));
    for (int c = 0; c < 3; c++) {
        float sky = mix(scene->zenith[c], scene->horizon[c], ease(y * 1.9f));
        rgb[c] = mix(mix(sky, 0.97f, cloud), sunlight[c], sun);
    }
}

/* Haze grows with distance and gathers in the valleys; texture shows near by. */
INLINE void paint_ridge(const photo_scene *scene, int ridge, float depth, float texture, float *rgb)
{
    float nearness = (float)(ridge + 1) / LANDSCAPE_RIDGES;
    float haze = (1 - nearness) * (0.72f + fclamp(1.8f * depth, 0, 0.4f));
    float cover = fclamp(depth / scene->pixel, 0, 1), light = 1 + texture * nearness;
    for (int c = 0; c < 3; c++) {
        float air = mix(scene->horizon[c], scene->zenith[c], 0.3f);
        rgb[c] = mix(rgb[c], mix(scene->land[c] * light, air, haze), cover);
    }
}

void photo_paint(const photo_scene *scene, const photo_column *columns, int x, int y, int count,
                 float (*rgba)[4])
{
    float v = (float)y * scene->pixel;
    uint64_t cloud = random_bits(scene->key, STREAM_CLOUD);
    uint64_t foliage = random_bits(scene->key, STREAM_FOLIAGE);
    uint64_t grain = random_bits(scene->key, STREAM_GRAIN);
    noise_line clouds[] = {noise_along(cloud, 2.5f, v * 9), noise_along(cloud + 1, 7, v * 23),
                           noise_along(cloud + 2, 19, v * 57)};
    noise_line fields = noise_along(foliage, 9, v * 21),
               trees = noise_along(foliage + 1, 83, v * 97);

    for (int i = 0; i < count; i++) {
        float u = (float)(x + i) * scene->pixel, rgb[3] = {0};
        const float *ridges = columns[i].ridges;
        int solid = LANDSCAPE_RIDGES - 1; /* the nearest ridge that hides all behind it */
        while (solid >= 0 && v - ridges[solid] < scene->pixel)
            solid--;
        if (solid < 0)
            paint_sky(scene, clouds, u, v, rgb);
        for (int ridge = imax(solid, 0); ridge < LANDSCAPE_RIDGES; ridge++)
            if (v > ridges[ridge])
                paint_ridge(scene, ridge, v - ridges[ridge],
                            0.5f * noise_at(&fields, u) + 0.4f * noise_at(&trees, u), rgb);

        float speck = 0.025f * lattice(grain, x + i, y);
        for (int c = 0; c < 3; c++)
            rgba[i][c] = fclamp(rgb[c] + speck, 0, 1);
        rgba[i][3] = solid < 0 ? fclamp(2 * v, 0, 1) : 1;
    }
}
