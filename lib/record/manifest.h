/* The JSON Lines record of a run: a header, then a line for each result or failure. */
#pragma once

#include "lib/base/hash.h"
#include "lib/resume/ledger.h"
#include "lib/sink/sink.h"
#include "lib/source/inputs.h"

/* The version is that of the format. The revision is that of the results: it rises with each
 * release that corrects some (see lib/record/corrections.c), and was 0 in 0.1.0. */
enum { MANIFEST_VERSION = 1, MANIFEST_REVISION = 1 };

typedef struct manifest_writer manifest_writer;

typedef struct {
    const roccv_job *request;
    const char *pipeline; /* with its presets expanded */
    int copies;
    const roccv_decode_options *decode; /* with the colour resolved */
    const char *format;                 /* see destination_format() */
    const input_list *inputs;
    output_ledger *ledger; /* in which its lines are entered, for --resume; or NULL */
} manifest_header;

/* The folder, resolved, that the paths in the manifest at `path` lead from. */
bool manifest_folder(const char *path, char *folder, roccv_error *error);

/* Call it after guard_open(), which checks the path. What the header points to must outlive it. */
manifest_writer *manifest_open(const char *path, const manifest_header *header, roccv_error *error);

/* What the header says of the pixels, as one flat object to cJSON_Delete(); or NULL. */
struct cJSON *manifest_settings(const manifest_header *header);

/* A writer is the state of this sink, which follows those that write the results. Closed
 * unfinished, it discards the file; a run that resumes leaves it for the next instead. */
extern const sink_type manifest_sink;
