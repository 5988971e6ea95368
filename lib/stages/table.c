#include "lib/stages/stages.h"

#define ADDRESS(name) &stage_##name,
const stage_def *const stage_table[] = {STAGES(NO_TITLE, ADDRESS) NULL};
_Static_assert(COUNT_OF(stage_table) <= MAX_STAGE_KINDS, "the parser has room for every name");

#define TITLE_ROW(text) {.title = (text)},
#define STAGE_ROW(name) {.stage = &stage_##name},
static const struct {
    const char *title;
    const stage_def *stage;
} listing[] = {STAGES(TITLE_ROW, STAGE_ROW)};

const char *stage_family(const stage_def *stage)
{
    const char *title = NULL;
    for (size_t i = 0; listing[i].stage != stage; i++)
        title = listing[i].title ? listing[i].title : title;
    return title;
}
