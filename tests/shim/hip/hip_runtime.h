/* Stands in for HIP's header, so that kernels compile as plain C++ and run on the host. */
#pragma once

#include "tests/shim/device.h"
#include "tests/shim/launch.h"
#include "tests/shim/runtime.h"
