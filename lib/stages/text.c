/* Writing on a picture. */
#include "lib/stages/drawing.h"

enum { TEXT_WORDS, TEXT_X, TEXT_Y, TEXT_SIZE, TEXT_FONT, TEXT_COLOR, TEXT_BACKGROUND };

static const char *past(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

/* A name becomes one line, whose braces stand for themselves. */
static bool add_name(byte_buffer *text, const char *name, const char *end, roccv_error *error)
{
    for (; name < end; name++)
        if (!(*name == '{' ? buffer_print(text, error, "{{")
                           : buffer_print(text, error, "%c", (uint8_t)*name < ' ' ? '?' : *name)))
            return false;
    return true;
}

/* Leaves a pattern that has no more to fill in. */
static bool fill_in(image_plan *plan, const char *pattern, byte_buffer *text)
{
    bool ok = true;
    for (const char *next; ok && *pattern; pattern = next)
        if ((next = past(pattern, "{name}")) || (next = past(pattern, "{stem}"))) {
            input_entry input = plan_input(plan);
            ok =
                add_name(text, input.name,
                         past(pattern, "{name}") ? strchr(input.name, '\0') : input_stem_end(input),
                         plan->error);
        } else {
            next = pattern + (past(pattern, "{{") ? 2 : 1);
            ok = *pattern == '{' ? buffer_print(text, plan->error, "{{")
                                 : buffer_print(text, plan->error, "%c", *pattern);
        }
    return ok;
}

static void lower_filled_text(image_plan *plan, const stage_arg *args)
{
    static const uint8_t white[] = {UINT8_MAX, UINT8_MAX, UINT8_MAX};
    patch_canvas canvas = canvas_of(plan);
    byte_buffer words = {0};
    text_block block = {0};
    for (const char *at = args[TEXT_WORDS].text; *at && !canvas.failed; at += *at == '{' ? 2 : 1)
        canvas.failed = !buffer_append(&words, at, *at != '\r', plan->error);
    canvas.failed = canvas.failed || !buffer_add_text(&words, "", plan->error) ||
                    !text_lay_out(&block, text_style_of(&args[TEXT_SIZE]), (const char *)words.data,
                                  plan->error);
    int x = arg_int(args[TEXT_X]), y = arg_int(args[TEXT_Y]);
    if (args[TEXT_BACKGROUND].given)
        canvas_add_rect(&canvas, paint_of(plan, args[TEXT_BACKGROUND], white),
                        (image_rect){x, y, block.width, block.height});
    text_paint(&block, &canvas, paint_of(plan, args[TEXT_COLOR], white), x, y);
    emit_canvas(plan, &canvas);
    array_free(&block.strokes);
    buffer_free(&words);
}

static void lower_text(image_plan *plan, const stage_arg *args)
{
    byte_buffer text = {0};
    stage_arg filled[MAX_STAGE_ARGS];
    memcpy(filled, args, sizeof filled);
    plan->failed = !fill_in(plan, args[TEXT_WORDS].text, &text);
    if (text.size > 0 && !args[TEXT_FONT].given)
        text_reduce_to_ascii((char *)text.data);
    filled[TEXT_WORDS].text = (const char *)text.data;
    if (text.size > 0)
        plan_drawn_copy(plan, &stage_text, lower_filled_text, filled);
    buffer_free(&text);
}

static arg_conflict check_text(const stage_arg *args)
{
    for (const char *at = args[TEXT_WORDS].text; *at && !args[TEXT_FONT].given; at++)
        if (*at & 0x80)
            return (arg_conflict){"the built-in font has only ASCII; give font=FILE.ttf",
                                  TEXT_WORDS};
    return (arg_conflict){0};
}

const stage_def stage_text = {
    .name = "text",
    .summary = "write on the image",
    .reference = "Pillow's ImageDraw.text, for a font from a file",
    .tolerance = "within a pixel",
    .examples = WORDS("text={name},x=8,y=8,background=0:0:0:160",
                      "text='a, {{b} | c',-9..9,0..4,size=1..40,color=255:0:90:128"),
    .positional = 3,
    .args = {{"text", "{name} and {stem} are the input's, and {{ is a brace", ARG_TEXT,
              .presence = REQUIRED},
             {"x", "where its left edge goes", ARG_NUMBER, WHOLE(-ROCCV_MAX_SIDE, ROCCV_MAX_SIDE)},
             {"y", "where its top edge goes", ARG_NUMBER, WHOLE(-ROCCV_MAX_SIDE, ROCCV_MAX_SIDE)},
             TEXT_STYLE_ARGS(24),
             PAINT_ARG("color", "R:G:B or R:G:B:A; white if not given"),
             PAINT_ARG("background", "R:G:B or R:G:B:A to lay behind it")},
    .mode = DRAWS_STAGES,
    .lower = lower_text,
    .check = check_text,
};
