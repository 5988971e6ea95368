/* Cutting an image into tiles. Each is a copy of its input, with a plan of its own. */
#include "lib/stages/stages.h"

enum { TILE_SIZE, TILE_OVERLAP };
enum { MOST_TILES = 1 << 16 };

static void lower_tile(image_plan *plan, const stage_arg *args)
{
    image_shape shape = plan_shape(plan);
    int width = arg_width(args[TILE_SIZE]), height = arg_height(args[TILE_SIZE]),
        overlap = arg_int(args[TILE_OVERLAP]);
    tile_grid grid = {{shape.width, width, width - overlap},
                      {shape.height, height, height - overlap}};
    const input_survey *survey = plan_input(plan).survey;
    const tile_grid *known = survey && survey->tiles.across.length ? &survey->tiles : NULL;
    if (grid_tiles(grid) > MOST_TILES)
        plan_reject(plan, "the %dx%d image would have more than %d tiles", shape.width,
                    shape.height, MOST_TILES);
    if (known && memcmp(known, &grid, sizeof grid) != 0)
        plan_reject(plan, "the image that comes to it must not have a random size");
    if (plan->failed)
        return;
    plan->tiles = grid;
    /* A preview or a benchmark has room for only one. */
    int number = known ? plan->tile : draw_below(plan, (int)grid_tiles(grid));
    plan_crop(plan, grid_tile(grid, number), (stage_arg){0});
}

static arg_conflict check_tile(const stage_arg *args)
{
    for (int i = TILE_SIZE; i <= TILE_OVERLAP; i++)
        if (arg_is_random(args[i]))
            return (arg_conflict){"tiles are named by their places, which cannot be drawn", i};
    if (arg_int(args[TILE_OVERLAP]) >=
        imin(arg_width(args[TILE_SIZE]), arg_height(args[TILE_SIZE])))
        return (arg_conflict){"the overlap must be less than a tile", TILE_OVERLAP};
    return (arg_conflict){0};
}

const stage_def stage_tile = {
    .name = "tile",
    .summary = "cut the image into tiles, each a result that is named by its place",
    .reference = "slices",
    .tolerance = EXACT,
    .examples = WORDS("tile=512,overlap=64", "tile=40x30"),
    .positional = 1,
    .args = {SIZE_ARG("of a tile; the last of a row or column is moved back to fit"),
             {"overlap", "pixels that neighbours share", ARG_NUMBER, WHOLE(0, ROCCV_MAX_SIDE)}},
    .mode = DRAWS_STAGES,
    .lower = lower_tile,
    .check = check_tile,
    .is_geometric = true,
    .tiles = true,
};
