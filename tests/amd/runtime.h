/* What the two halves of the stand-in for HIP's runtime share. */
#pragma once

#include <mutex>
#include <string>

#pragma GCC visibility push(default)
#include <hip/hip_runtime_api.h>
#pragma GCC visibility pop

/* Held while a kernel runs, and while memory is allocated or freed. */
extern std::mutex device_mutex;

/* The GPU that is played, such as gfx942. */
std::string target_name();
