/* Gaussian noise. Each element's share depends on its place in the whole image, and on no other. */
#pragma once

#include "kernels/elementary.h"
#include "kernels/random.h"

typedef struct {
    uint64_t key;
    float sigma;
    int channels;     /* of the whole image, whatever its layout */
    bool keeps_alpha; /* the fourth channel gets none */
} noise_params;

/* Number `counter` of the stream `key`, in 32 bits, which vectors and GPUs multiply quickly. */
INLINE uint32_t noise_bits(uint64_t key, uint32_t counter)
{
    uint32_t z = (uint32_t)key + counter * 0x9e3779b9u;
    z = ((z ^ z >> 16) * 0x85ebca6bu) ^ (uint32_t)(key >> 32);
    return (z ^ z >> 13) * 0xc2b2ae35u;
}

/* The normal distribution's quantile of the upper 23 bits: within 0.02% of itself, out to 5.3. */
INLINE float noise_normal(uint32_t bits)
{
    float x = fmaf(bits_float(0x3f800000 | bits >> 9) - 1.5f, 2, 0x1p-23f);
    float t = portable_log2f(fmaf(x, -x, 1));
    float series = fmaf(fmaf(4.6876811e-8f, t, 3.799724e-6f), t, 1.2121922e-4f);
    series = fmaf(fmaf(series, t, 1.8377821e-3f), t, 9.2967581e-3f);
    return fmaf(fmaf(series, t, -0.2264589f), t, 1.2534071f) * x;
}

INLINE uint64_t noise_row_key(const noise_params *noise, int y)
{
    return random_bits(noise->key, (uint64_t)y);
}

/* `place` is x * channels + channel. */
INLINE float noise_add(const noise_params *noise, uint64_t row_key, int place, float value)
{
    float sigma = (place & 3) + noise->keeps_alpha == 4 ? 0 : noise->sigma;
    return fmaf(noise_normal(noise_bits(row_key, (uint32_t)place)), sigma, value);
}
