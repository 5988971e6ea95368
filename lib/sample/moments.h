/* The mean and spread of each channel of an image. */
#pragma once

#include "lib/roccv.h"

/* The finite samples of one channel, on the scale where black is 0 and white is 1. */
typedef struct {
    double count, mean;
    double scatter; /* the sum of their squared distances from the mean */
} channel_moments;

/* The moments of two sets of samples taken together. */
channel_moments moments_merge(channel_moments a, channel_moments b);

/* `pixels` is packed. */
void measure_moments(const image_view *pixels, channel_moments moments[MAX_CHANNELS]);
