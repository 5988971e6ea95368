#include "lib/codec/jpeg/trap.h"

#include <jerror.h>

#include "lib/codec/codec.h"

static void on_error(j_common_ptr jpeg)
{
    jpeg_trap *trap = (jpeg_trap *)jpeg->err;
    int code = jpeg->err->msg_code, parameter = jpeg->err->msg_parm.i[0];
    char cause[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, cause);
    if (code == JERR_OUT_OF_MEMORY)
        error_set_no_memory(trap->error);
    else if (trap->ran_out)
        (void)FAIL_TRUNCATED(trap->error);
    else if (code == JERR_BAD_PRECISION)
        error_set(trap->error, ROCCV_BAD_INPUT, "%d-bit JPEG is not supported", parameter);
    else if (code == JERR_SOF_UNSUPPORTED)
        error_set(trap->error, ROCCV_BAD_INPUT, "lossless and hierarchical JPEG are not supported");
    else if (code == JERR_IMAGE_TOO_BIG)
        error_set(trap->error, ROCCV_BAD_INPUT, "too large: the limit is %d pixels a side",
                  parameter);
    else if (code == JWRN_EXTRANEOUS_DATA)
        error_set(trap->error, ROCCV_BAD_INPUT, JPEG_LEFT_OVER);
    else
        error_set(trap->error, ROCCV_BAD_INPUT, "damaged JPEG: %s", cause);
    jpeg_escape(trap);
}

/* Bytes between two headers cost no pixel. After the first scan has begun, they may be one whose
 * header is lost. Only the arithmetic decoder leaves the filler after a scan to be found here. */
static bool are_stray_bytes(j_decompress_ptr jpeg, size_t count)
{
    return jpeg->input_scan_number == 0 ||
           (jpeg->arith_code && !((jpeg_trap *)jpeg->err)->ran_out &&
            jpeg_is_filler(jpeg->src->next_input_byte - count, count));
}

/* A warning is an error unless it is known to leave the pixels right. */
static void on_message(j_common_ptr jpeg, int level)
{
    jpeg_trap *trap = (jpeg_trap *)jpeg->err;
    if (level >= 0) /* only a trace */
        return;
    switch (jpeg->err->msg_code) {
    case JWRN_JFIF_MAJOR:
    case JWRN_ADOBE_XFORM: /* an unknown code, which every reader takes for YCbCr */
    case JWRN_NOT_SEQUENTIAL: /* some phones zero the fields that only progression uses */ break;
    case JWRN_JPEG_EOF: trap->ran_out = true; break;
    case JWRN_EXTRANEOUS_DATA:
        if (!are_stray_bytes((j_decompress_ptr)jpeg, (size_t)jpeg->err->msg_parm.i[0]))
            on_error(jpeg);
        break;
    default: on_error(jpeg);
    }
}

struct jpeg_error_mgr *jpeg_set_trap(jpeg_trap *trap, roccv_error *error)
{
    jpeg_std_error(&trap->manager);
    trap->manager.error_exit = on_error;
    trap->manager.emit_message = on_message;
    trap->error = error;
    return &trap->manager;
}
