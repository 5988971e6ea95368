/* A call's items as a job's samples, and the way back for their objects. */
#pragma once

#include "lib/roccv/memory.h"
#include "lib/sink/sink.h"
#include "lib/source/source.h"

sample_source call_source(const roccv_call *call);

typedef ARRAY(double) object_rows;

/* Appends a row for each of the result's boxes, as roccv_call.moved has them. */
bool call_add_moved(const roccv_call *call, sample_result *result, object_rows *rows,
                    roccv_error *error);
