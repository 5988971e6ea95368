/* A sample as a source has found it, in one block of bytes that can be stored or queued. */
#pragma once

#include "lib/sample/sample.h"

/* Appends its entry and its parts, with any bytes that they hold. `label` and `place` are left out.
 */
bool sample_pack(const input_sample *sample, byte_buffer *packed, roccv_error *error);

/* Begins the sample, which points into `packed` from then on. */
bool sample_unpack(input_sample *sample, const uint8_t *packed, roccv_error *error);
