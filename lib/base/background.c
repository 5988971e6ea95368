/* The colour that transparent pixels are blended over, as users write it. */
#include <stdlib.h>
#include <strings.h>

#include "lib/roccv.h"

bool roccv_background_parse(const char *text, roccv_background *background)
{
    *background = (roccv_background){strcasecmp(text, "white") == 0  ? ROCCV_BACKGROUND_WHITE
                                     : strcasecmp(text, "none") == 0 ? ROCCV_BACKGROUND_NONE
                                                                     : ROCCV_BACKGROUND_RGB};
    if (background->kind != ROCCV_BACKGROUND_RGB || strcasecmp(text, "black") == 0)
        return true;
    for (int c = 0; c < 3; c++) {
        char *end;
        long level = strtol(text, &end, 10);
        if (end == text || *end != (c < 2 ? ':' : '\0') || level < 0 || level > UINT8_MAX)
            return false;
        background->rgb[c] = (uint8_t)level;
        text = end + 1;
    }
    return true;
}
