/* The other samples that a stage such as `mosaic` mixes one with. They are drawn from those just
 * before it in its source's order, which no shard, thread or earlier run changes, and which have
 * been decoded lately. */
#pragma once

#include "lib/engine/task.h"

bool partners_find_named(engine_job *job, roccv_error *error);

/* The partners join the sample that is being planned. */
partner_finder partners_finder(task_worker *worker);
