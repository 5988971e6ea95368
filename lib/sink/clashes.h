/* Inputs whose outputs would have the same name. */
#pragma once

#include "lib/sink/destination.h"

/* Of a list that has been surveyed. With `renames`, each but the first of them gets a suffix. A
 * duplicate that is left out gives up a name that another has. */
bool clashes_settle(const destination *plan, input_list *inputs, bool renames, roccv_error *error);
