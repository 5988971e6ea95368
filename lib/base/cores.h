/* How many threads a job should have. */
#pragma once

/* Those that the process may run on, within its control group's quota. */
int cores_usable(void);

/* The threads for a job that asks for `wanted`; or with 0, this process's share of the cores. */
int cores_threads(int wanted);
