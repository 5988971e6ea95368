/* Which JPEGs a GPU can decode, judged by the headers that libjpeg has read. */
#pragma once

#include "kernels/jpeg_scan.h"
#include "lib/io/codec.h"

struct jpeg_decompress_struct;

bool jpeg_describe_scan(const encoded_image *image, const struct jpeg_decompress_struct *jpeg,
                        jpeg_scan *scan);
