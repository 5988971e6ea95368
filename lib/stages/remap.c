/* Stages that move each pixel by a map. */
#include "lib/pipeline/file_arg.h"
#include "lib/stages/sampling.h"

enum { REMAP_MAP, REMAP_TYPE, REMAP_FILTER };
enum { MAP_ABSOLUTE, MAP_NORMALIZED, MAP_RELATIVE };

static bool is_map(image_shape shape)
{
    return shape.channels == 2 && shape.type == TYPE_F32;
}

/* A map that is the same for every input has been read by now. */
static arg_conflict check_remap(const stage_arg *args)
{
    const side_image *map = args[REMAP_MAP].file->image;
    if (map && !is_map(map->pixels.shape))
        return (arg_conflict){
            "a map must hold (height, width, 2) of f32: an x and a y for each pixel", REMAP_MAP};
    return check_sampling(args, REMAP_FILTER);
}

static void lower_remap(image_plan *plan, const stage_arg *args)
{
    plan_value map = plan_side_image(plan, args[REMAP_MAP]);
    image_shape entries = plan_shape_of(plan, map);
    if (!is_map(entries))
        plan_reject(plan, "the map %s holds (%d, %d, %d) of %s, not (height, width, 2) of f32",
                    plan_side_path(plan, map), entries.height, entries.width, entries.channels,
                    roccv_type_names[entries.type]);

    int type = arg_int(args[REMAP_TYPE]);
    warp_params warp = {type == MAP_RELATIVE ? WARP_RELATIVE_MAP : WARP_MAP, {1, 0, 0, 0, 1, 0}};
    if (type == MAP_NORMALIZED) {
        double x = plan_shape(plan).width / 2.0, y = plan_shape(plan).height / 2.0;
        warp = (warp_params){WARP_MAP, {x, 0, x - 0.5, 0, y, y - 0.5}};
    }
    emit_remap(plan, map, warp, sampling_of(plan, &args[REMAP_FILTER]));
}

const stage_def stage_remap = {
    .name = "remap",
    .summary = "take each pixel from the place that a map gives; the result has the map's size",
    .reference = "OpenCV's remap",
    .tolerance = ONE_LEVEL,
    .examples = WORDS(
        "remap='synth:gradient,size=480x270,channels=2,dtype=f32',type=normalized",
        "remap='synth:noise,size=131x37,channels=2,dtype=f32',type=relative,border=reflect",
        "remap='synth:noise,size=70x9,channels=2,dtype=f32',type=normalized,filter=cubic,value=50",
        "remap='synth:noise,size=5x3,channels=2,dtype=f32',filter=nearest,border=wrap"),
    .positional = 1,
    .args = {{"map", "a .npy of shape (height, width, 2) in f32: an x and a y for each pixel",
              ARG_FILE, .presence = REQUIRED},
             {"type", "pixels; -1 to 1 from edge to edge, as in grid_sample; or offsets in pixels",
              ARG_CHOICE, .choices = WORDS("absolute", "normalized", "relative")},
             SAMPLING_ARGS},
    .lower = lower_remap,
    .is_geometric = true,
    .check = check_remap,
};

enum { ELASTIC_ALPHA, ELASTIC_SIGMA, ELASTIC_SEED, ELASTIC_FILTER };

/* torchvision blurs noise that is uniform in -1..1. */
static void lower_seeded_elastic(image_plan *plan, const stage_arg *args)
{
    double sigma = args[ELASTIC_SIGMA].number;
    double deviation = args[ELASTIC_ALPHA].number / (4 * sigma * sqrt(3 * PI)),
           gain = deviation / FIELD_DEVIATION;
    float frequency = (float)(1 / (sigma * sqrt(3)));
    uint64_t seed = (uint64_t)args[ELASTIC_SEED].number;
    field_params field = {random_bits(0, seed),
                          {frequency, frequency},
                          {random_unit(random_bits(1, seed)), random_unit(random_bits(2, seed))},
                          {(float)gain, (float)gain}};
    emit_displacement(plan, field, sampling_of(plan, &args[ELASTIC_FILTER]));
}

static void lower_elastic(image_plan *plan, const stage_arg *args)
{
    plan_drawn_copy(plan, &stage_elastic, lower_seeded_elastic,
                    STAGE_ARGS(number_arg(args[ELASTIC_ALPHA].number),
                               number_arg(args[ELASTIC_SIGMA].number),
                               seed_of(plan, args[ELASTIC_SEED]),
                               PASS_SAMPLING(ELASTIC_FILTER, &args[ELASTIC_FILTER])));
}

static arg_conflict check_elastic(const stage_arg *args)
{
    return check_sampling(args, ELASTIC_FILTER);
}

const stage_def stage_elastic = {
    .name = "elastic",
    .summary = "move the pixels by a smooth random field, as if seen through water",
    .reference = "torchvision's ElasticTransform",
    .tolerance = "as remap, given the same field; the field is statistical",
    .examples = WORDS("elastic", "elastic=0..90,0.5..9,filter=nearest,border=reflect",
                      "elastic=300,4,seed=7,filter=cubic,value=50"),
    .positional = 2,
    .args = {{"alpha", "how far pixels move", ARG_NUMBER, .min = 0, .max = 1e6,
              .fallback.number = 50},
             {"sigma", "how smooth the field is, in pixels", ARG_NUMBER, .min = 0.5, .max = 1e4,
              .fallback.number = 5},
             SEED_ARG("field"),
             SAMPLING_ARGS},
    .mode = DRAWS_STAGES,
    .lower = lower_elastic,
    .is_geometric = true,
    .check = check_elastic,
};
