#include "lib/stages/stages.h"

#define ROW(name) &stage_##name,
const stage_def *const stage_table[] = {STAGES(ROW) NULL};
