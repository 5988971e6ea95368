/* What a comparison found, as text and as JSON. */
#include <float.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "cli/compare/comparison.h"
#include "cli/json.h"

typedef struct {
    char text[256];
} phrase;

static const char *title_of(const comparison *c, const char *file)
{
    return *file ? file : c->sides[0].path;
}

static cJSON *note(comparison *c, const char *file, const char *reason)
{
    c->differing++;
    junit_add(&c->junit, "compare", title_of(c, file), CASE_FAILED, reason);
    if (!c->json) {
        printf("%s%s%s\n", file, *file ? ": " : "", reason);
        return NULL;
    }
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "file", title_of(c, file));
    cJSON_AddStringToObject(entry, "reason", reason);
    cJSON_AddItemToArray(c->differences, entry);
    return entry;
}

void note_difference(comparison *c, const char *file, const char *format, ...)
{
    char reason[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    note(c, file, reason);
    diff_add(c, title_of(c, file), reason, NULL, 0);
}

/* With every digit that tells it from its neighbours. */
static phrase spell_value(long double value, int type)
{
    phrase words;
    int digits = type == ROCCV_F64 ? DBL_DECIMAL_DIG : type_is_float(type) ? FLT_DECIMAL_DIG : 20;
    snprintf(words.text, sizeof words.text, "%.*Lg", digits, isnan(value) ? fabsl(value) : value);
    return words;
}

static void find_axes(const located_pair *at, int64_t *indices)
{
    uint64_t rest = at->values.index;
    for (int axis = at->shape.rank; axis-- > 0; rest /= (uint64_t)at->shape.axes[axis])
        indices[axis] = (int64_t)(rest % (uint64_t)at->shape.axes[axis]);
}

static phrase spell_place(const located_pair *at)
{
    phrase words;
    char *end = words.text;
    roccv_array_form form = roccv_form_of(&at->shape);
    roccv_pixel_place place = roccv_place_in(form, at->values.index);
    if (form.rows > 0)
        end += sprintf(end, "row %" PRId64 ", ", place.row);
    if (form.is_image) {
        sprintf(end, "x=%" PRId64 ", y=%" PRId64 ", channel %d", place.x, place.y, place.channel);
        return words;
    }
    int64_t indices[ROCCV_MAX_AXES];
    find_axes(at, indices);
    end += sprintf(end, "index [");
    for (int axis = 0; axis < at->shape.rank; axis++)
        end += sprintf(end, "%s%" PRId64, axis > 0 ? ", " : "", indices[axis]);
    sprintf(end, "]");
    return words;
}

static void add_value(cJSON *object, const char *key, long double value, int type)
{
    if (type_is_float(type) || !isfinite(value))
        cJSON_AddNumberToObject(object, key, (double)value);
    else
        cJSON_AddRawToObject(object, key, spell_value(value, type).text);
}

static cJSON *place_as_json(const comparison *c, const located_pair *at)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "file", title_of(c, at->file));
    roccv_array_form form = roccv_form_of(&at->shape);
    roccv_pixel_place place = roccv_place_in(form, at->values.index);
    if (form.rows > 0)
        cJSON_AddNumberToObject(json, "row", (double)place.row);
    if (form.is_image) {
        cJSON_AddNumberToObject(json, "x", (double)place.x);
        cJSON_AddNumberToObject(json, "y", (double)place.y);
        cJSON_AddNumberToObject(json, "channel", place.channel);
    }
    int64_t indices[ROCCV_MAX_AXES];
    find_axes(at, indices);
    cJSON *index = cJSON_AddArrayToObject(json, "index");
    for (int axis = 0; axis < at->shape.rank; axis++)
        cJSON_AddItemToArray(index, cJSON_CreateNumber((double)indices[axis]));
    add_value(json, "a", at->values.a, at->shape.type);
    add_value(json, "b", at->values.b, at->shape.type);
    return json;
}

/* A fault in the handling of borders is the commonest, and worth pointing out where there is much
 * more to the image. */
static phrase spell_border(const roccv_array *array, const roccv_difference *found)
{
    phrase words = {""};
    roccv_array_form form = roccv_form_of(array);
    if (form.is_image && found->beyond > 1 && 4 * found->depth <= form.width &&
        4 * found->depth <= form.height)
        sprintf(words.text, "; all lie within %" PRId64 " of the border", found->depth);
    return words;
}

void note_values(comparison *c, const side_file *file, const roccv_array_pair *pair,
                 const roccv_difference *found)
{
    located_pair at = {file->name, pair->a, found->worst_beyond};
    at.shape.type = pair->type;
    char reason[2048], ulp[48] = "";
    if (c->tolerance.ulp > 0)
        sprintf(ulp, " or %" PRIu64 " ulp", found->most_ulp);
    snprintf(reason, sizeof reason,
             "%" PRIu64 " of %" PRIu64 " values differ, by up to %.9g%s; the worst is at %s: %s "
             "against %s%s",
             found->beyond, found->elements, at.values.distance, ulp, spell_place(&at).text,
             spell_value(at.values.a, pair->type).text, spell_value(at.values.b, pair->type).text,
             spell_border(&pair->a, found).text);
    diff_add(c, title_of(c, file->name), reason, pair, at.values.index);
    cJSON *entry = note(c, file->name, reason);
    if (!entry)
        return;
    if (strcmp(file->name, file->partner->name) != 0)
        cJSON_AddStringToObject(entry, "other", file->partner->name);
    cJSON_AddStringToObject(entry, "dtype", roccv_number_names[pair->type]);
    cJSON_AddNumberToObject(entry, "values", (double)found->elements);
    cJSON_AddNumberToObject(entry, "values_beyond", (double)found->beyond);
    cJSON_AddNumberToObject(entry, "not_finite", (double)found->not_finite);
    cJSON_AddNumberToObject(entry, "max_difference", at.values.distance);
    cJSON_AddNumberToObject(entry, "max_ulp", (double)found->most_ulp);
    cJSON_AddNumberToObject(entry, "border", (double)found->depth);
    cJSON_AddItemToObject(entry, "worst", place_as_json(c, &at));
}

static double psnr_of(const roccv_difference *sums)
{
    return 10 * log10((double)sums->elements / sums->squares);
}

void print_totals(const comparison *c)
{
    const roccv_difference *sums = &c->total;
    const located_pair *worst = &c->worst;
    double largest = worst->values.distance;
    if (sums->elements)
        printf("largest difference  %.9g\nmean difference     %.6g\nPSNR                %.2f dB\n",
               largest, sums->sum / (double)sums->elements, psnr_of(sums));
    if (c->tolerance.ulp > 0 && largest > 0)
        printf("largest in ulp      %" PRIu64 "\n", sums->most_ulp);
    if (largest > 0)
        printf("worst pixel         %s%s%s: %s against %s\n", worst->file, *worst->file ? ", " : "",
               spell_place(worst).text, spell_value(worst->values.a, worst->shape.type).text,
               spell_value(worst->values.b, worst->shape.type).text);
    if (c->max_differing.amount > 0)
        printf("values that differ  %" PRIu64 " of %" PRIu64 "\n", sums->beyond, sums->elements);
    if (c->of_folders)
        printf("files               %zu, of which %zu differ\n", c->files, c->differing);
    if (c->all_margin)
        printf("all margin          %zu, too small to have any value compared\n", c->all_margin);
    if (c->left_out)
        printf("left out            %zu, hidden or excluded\n", c->left_out);
    puts(c->differing          ? "different"
         : largest > 0         ? "within the tolerance"
         : c->tolerance.margin ? "identical inside the margin"
                               : "identical");
}

/* cJSON prints what is not finite as null. */
int write_json(const comparison *c)
{
    const roccv_difference *sums = &c->total;
    double largest = c->worst.values.distance;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "roccv_compare", 1);
    cJSON_AddBoolToObject(json, "pass", c->differing == 0);
    cJSON_AddNumberToObject(json, "files", (double)c->files);
    cJSON_AddNumberToObject(json, "left_out", (double)c->left_out);
    cJSON_AddNumberToObject(json, "all_margin", (double)c->all_margin);
    cJSON_AddNumberToObject(json, "values", (double)sums->elements);
    cJSON_AddNumberToObject(json, "values_beyond", (double)sums->beyond);
    cJSON_AddNumberToObject(json, "max_difference", sums->elements ? largest : NAN);
    cJSON_AddNumberToObject(json, "max_ulp", (double)sums->most_ulp);
    cJSON_AddNumberToObject(json, "mean_difference", sums->sum / (double)sums->elements);
    cJSON_AddNumberToObject(json, "psnr", psnr_of(sums));
    cJSON_AddItemToObject(json, "worst",
                          largest > 0 ? place_as_json(c, &c->worst) : cJSON_CreateNull());
    cJSON_AddItemReferenceToObject(json, "differences", c->differences);
    return json_write("-", json);
}
