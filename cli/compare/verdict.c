/* What a comparison found, as text, JSON and a heat map. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/compare/comparison.h"
#include "cli/json.h"

void note_difference(comparison *c, const char *file, const char *format, ...)
{
    char reason[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);

    c->differing++;
    if (c->json) {
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "file", *file ? file : c->sides[0].path);
        cJSON_AddStringToObject(entry, "reason", reason);
        cJSON_AddItemToArray(c->differences, entry);
    } else {
        printf("%s%s%s\n", file, *file ? ": " : "", reason);
    }
}

static double psnr_of(const roccv_difference *sums)
{
    return 10 * log10((double)sums->elements / sums->squares);
}

void print_totals(const comparison *c)
{
    const roccv_difference *sums = &c->total.sums;
    if (sums->elements)
        printf("largest difference  %.9g\nmean difference     %.6g\nPSNR                %.2f dB\n",
               sums->largest, sums->sum / (double)sums->elements, psnr_of(sums));
    if (sums->largest > 0) {
        roccv_image_place place = place_of(c, 0, c->total.images[0]);
        printf("worst pixel         %s%s", place.file, *place.file ? ", " : "");
        if (place.row >= 0)
            printf("row %" PRId64 ", ", place.row);
        printf("x=%d, y=%d, channel %d: %.9g against %.9g\n", sums->worst.x, sums->worst.y,
               sums->worst.channel, sums->worst.a, sums->worst.b);
    }
    if (c->of_folders)
        printf("files               %zu, of which %zu differ\n", c->files, c->differing);
    if (c->left_out)
        printf("left out            %zu, hidden or excluded\n", c->left_out);
    puts(c->differing ? "different" : sums->largest > 0 ? "within the tolerance" : "identical");
}

static cJSON *worst_as_json(const comparison *c)
{
    roccv_image_place place = place_of(c, 0, c->total.images[0]);
    const roccv_element_pair *pair = &c->total.sums.worst;
    cJSON *worst = cJSON_CreateObject();
    cJSON_AddStringToObject(worst, "file", *place.file ? place.file : place.path);
    if (place.row >= 0)
        cJSON_AddNumberToObject(worst, "row", (double)place.row);
    cJSON_AddNumberToObject(worst, "x", pair->x);
    cJSON_AddNumberToObject(worst, "y", pair->y);
    cJSON_AddNumberToObject(worst, "channel", pair->channel);
    cJSON_AddNumberToObject(worst, "a", pair->a);
    cJSON_AddNumberToObject(worst, "b", pair->b);
    return worst;
}

/* cJSON prints what is not finite as null. */
int write_json(const comparison *c)
{
    const roccv_difference *sums = &c->total.sums;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "roccv_compare", 1);
    cJSON_AddBoolToObject(json, "pass", c->differing == 0);
    cJSON_AddNumberToObject(json, "files", (double)c->files);
    cJSON_AddNumberToObject(json, "left_out", (double)c->left_out);
    cJSON_AddNumberToObject(json, "values", (double)sums->elements);
    cJSON_AddNumberToObject(json, "values_beyond", (double)sums->beyond);
    cJSON_AddNumberToObject(json, "max_difference", sums->elements ? sums->largest : NAN);
    cJSON_AddNumberToObject(json, "mean_difference", sums->sum / (double)sums->elements);
    cJSON_AddNumberToObject(json, "psnr", psnr_of(sums));
    cJSON_AddItemToObject(json, "worst", sums->largest > 0 ? worst_as_json(c) : cJSON_CreateNull());
    cJSON_AddItemReferenceToObject(json, "differences", c->differences);
    return json_write("-", json);
}

int write_heat_map(const comparison *c)
{
    if (c->total.sums.elements == 0)
        return complain(ROCCV_OK, "%s is not written: no two images are of one shape", c->heat_map);
    roccv_error error;
    roccv_image pair[2];
    for (int i = 0; i < 2; i++)
        if (!roccv_images_read(c->sides[i].images, c->total.images[i], &pair[i], &error))
            return complain_of(&error);
    image_shape shape = {pair[0].pixels.shape.width, pair[0].pixels.shape.height, 3, TYPE_U8};
    image_view map = view_packed(malloc(shape_bytes(shape)), shape);
    if (!map.data)
        return complain(ROCCV_MACHINE_FAILED, "out of memory");
    roccv_heat_map(&pair[0].pixels, &pair[1].pixels, c->tolerance, &map);
    int status = roccv_write_image(c->heat_map, map, &error) ? ROCCV_OK : complain_of(&error);
    free(map.data);
    return status;
}
