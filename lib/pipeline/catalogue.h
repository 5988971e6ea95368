/* Looking stages up in the table, and describing them. */
#pragma once

#include "lib/pipeline/text.h"

/* Its place in stage_table, or -1 after reporting the mistake. */
int stage_index(const pipeline_text *source, text_span name);
