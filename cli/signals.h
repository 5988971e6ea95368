/* Ending promptly and tidily on Ctrl-C and its like. */
#pragma once

#include <stdbool.h>

/* From now on such a signal gives the job a moment to stop by itself, and then ends the process. */
void signals_catch(void);

bool signal_has_come(void);

/* If one has, dies of it. */
void signals_obey(void);
