/* A piece of a row is mirrored, arranged in planes or interleaved, transformed, and merged. Stages
 * with nothing to do are skipped, and the last that remains writes straight to `dst`. */
#include "kernels/cpu/tuned/store.h"

#include "kernels/cpu/tuned/bytes.h"

enum { LEAST_STREAMED_BYTES = 4 << 20 };

static bool has_equal_parameters(const point_op *op, int channels)
{
    for (int c = 1; c < channels; c++)
        if (float_bits(op->a[c]) != float_bits(op->a[0]) ||
            float_bits(op->b[c]) != float_bits(op->b[0]) ||
            float_bits(op->c[c]) != float_bits(op->c[0]))
            return false;
    return true;
}

/* Whether interleaved elements can go through the operation as if they were all one channel. That
 * only saves splitting and merging them, so no is always a safe answer. */
static bool treats_channels_alike(const point_op *op, int channels)
{
    if (op->skip_channel & ((1 << channels) - 1))
        return false;
    switch (op->code) {
    case POINT_QUANTIZE:
    case POINT_BRIGHTNESS:
    case POINT_POSTERIZE:
    case POINT_THRESHOLD:
    case POINT_POWER:
    case POINT_CONTRAST: return true;
    case POINT_LINEAR:
    case POINT_LINEAR_ABS:
    case POINT_NORMALIZE: return has_equal_parameters(op, channels);
    default: return false;
    }
}

static bool chain_treats_channels_alike(const image_step *step)
{
    for (int i = 0; i < step->op_count; i++)
        if (!treats_channels_alike(&step->ops[i], step->src.shape.channels))
            return false;
    return true;
}

static bool table_pays(const image_step *step)
{
    if (type_size(step->src.shape.type) > 1 || point_ops_mix_channels(step->ops, step->op_count))
        return false;
    /* AVX2 looks up wide entries one by one, which a single operation in vectors outruns. */
    return VECTOR_BYTES != 32 || type_size(step->dst.shape.type) == 1 || step->op_count > 1;
}

static void build_tables(row_store *store, const image_step *step)
{
    _Static_assert((int)CHUNK >= LOOKUP_ENTRIES, "a table is one chunk");
    int count = store->by_planes ? step->src.shape.channels : 1;
    uint8_t *entries = store->transformed.bytes;
    for (int i = 0; i < LOOKUP_ENTRIES; i++)
        entries[i] = (uint8_t)i;
    for (int c = 0; c < count; c++)
        row_to_floats(store->chunk.plane[c], entries, LOOKUP_ENTRIES, step->src.shape.type);
    chain_run(step, &store->chunk, count, LOOKUP_ENTRIES);
    for (int c = 0; c < count; c++) {
        row_from_floats(entries, store->chunk.plane[c], LOOKUP_ENTRIES, step->dst.shape.type);
        lookup_open(&store->tables[c], entries, type_size(step->dst.shape.type));
    }
}

/* It does where the result would only flush the caches, and writing is most of the work. */
static bool streaming_pays(const row_store *store)
{
    const image_view *dst = &store->step->dst;
    size_t edges = (uintptr_t)dst->data | dst->row_stride | shape_row_bytes(dst->shape) |
                   (dst->shape.planar ? dst->plane_stride : 0);
    bool is_light =
        !store->transforms || dst->shape.type == TYPE_F32 || (store->looks_up && !store->by_planes);
    return edges % STREAM_ALIGNMENT == 0 && is_light &&
           shape_bytes(dst->shape) >= LEAST_STREAMED_BYTES && CAN_STREAM;
}

static bool changes_values(const image_step *step)
{
    return step->op_count > 0 || step->src.shape.type != step->dst.shape.type;
}

void store_open(row_store *store, const image_step *step)
{
    image_shape from = step->src.shape, to = step->dst.shape;
    store->step = step;
    store->byte_ops = bytes_op_count(step);
    store->rest = without_first_ops(*step, store->byte_ops);
    store->transforms = changes_values(step);
    store->plain = !store->transforms && !step->mirror && from.planar == to.planar;
    store->looks_up = changes_values(&store->rest) && table_pays(&store->rest);
    store->by_planes = to.planar || !chain_treats_channels_alike(step);
    store->streams = streaming_pays(store);
    store->piece = PIECE_BYTES / imax(type_size(from.type), type_size(to.type));

    if (step->mirror)
        row_mirror_open(&store->mirror, shape_pixel_bytes(from));
    store->looks_up_first =
        !store->looks_up && starts_with_byte_power(&store->rest, store->rest.ops);
    if (store->looks_up) {
        build_tables(store, &store->rest);
    } else if (changes_values(&store->rest)) {
        /* The chain runs on whole blocks, and may read every plane. */
        memset(&store->chunk, 0, sizeof store->chunk);
    }
    if (store->looks_up_first) {
        image_step first = store->rest;
        first.op_count = 1;
        first.dst.shape.type = TYPE_F32;
        build_tables(store, &first);
        store->rest = without_first_ops(store->rest, 1);
    }
}

INLINE row_planes planes_in(piece_buffer *buffer)
{
    return (row_planes){buffer->bytes, PIECE_BYTES};
}

/* Planes of floats go straight to where the chain works on them, and a piece of them is a chunk. */
static row_planes planes_for(row_store *store, piece_buffer *buffer, int type)
{
    _Static_assert(sizeof store->chunk == sizeof *buffer, "the planes lie alike");
    return type == TYPE_F32 && store->by_planes
               ? (row_planes){(uint8_t *)&store->chunk, PIECE_BYTES}
               : planes_in(buffer);
}

static void copy_planes(row_planes to, row_planes from, image_shape shape, int count)
{
    for (int plane = 0; plane < shape_planes(shape); plane++)
        memcpy(plane_of(to, plane), plane_of(from, plane),
               (size_t)count * shape_pixel_bytes(shape));
}

static void stream_planes(row_planes to, row_planes from, image_shape shape, int count)
{
    for (int plane = 0; plane < shape_planes(shape); plane++)
        row_stream(plane_of(to, plane), plane_of(from, plane),
                   (size_t)count * shape_pixel_bytes(shape));
}

static void run_chain(row_store *store, row_planes to, int to_planes, row_planes from,
                      int from_planes, int elements)
{
    const image_step *step = &store->rest;
    int from_type = step->src.shape.type, to_type = step->dst.shape.type;
    for (int done = 0; done < elements; done += CHUNK) {
        int start = imin(done, elements - BLOCK), count = imin(elements - start, CHUNK);
        for (int c = 0; c < from_planes; c++) {
            const uint8_t *elements_in = plane_of(from, c) + start * type_size(from_type);
            if (store->looks_up_first)
                lookup_row(&store->tables[c], store->chunk.plane[c], elements_in, count);
            else
                row_to_floats(store->chunk.plane[c], elements_in, count, from_type);
        }
        chain_run(step, &store->chunk, from_planes, count);
        for (int c = 0; c < to_planes; c++)
            row_from_floats(plane_of(to, c) + start * type_size(to_type), store->chunk.plane[c],
                            count, to_type);
    }
}

static void transform(row_store *store, row_planes to, row_planes from, int count)
{
    _Static_assert((int)PIECE_BYTES <= MOST_BYTE_PIXELS, "a piece goes through at once");
    const image_step *rest = &store->rest;
    if (store->byte_ops > 0) {
        row_planes next = changes_values(rest) ? planes_in(&store->mixed) : to;
        bytes_run(store->step, store->byte_ops, next, from, count);
        from = next;
    }

    int from_planes = store->by_planes ? rest->src.shape.channels : 1;
    int to_planes = store->by_planes ? rest->dst.shape.channels : 1;
    int elements = store->by_planes ? count : count * rest->src.shape.channels;
    if (store->looks_up)
        for (int c = 0; c < to_planes; c++)
            lookup_row(&store->tables[c], plane_of(to, c), plane_of(from, c), elements);
    else if (changes_values(rest))
        run_chain(store, to, to_planes, from, from_planes, elements);
}

/* `count` is from BLOCK to `piece`. */
static void store_piece(row_store *store, row_planes dst, row_planes pixels, int count)
{
    image_shape from = store->step->src.shape, to = store->step->dst.shape;
    bool arranges = from.channels > 1 && from.planar != store->by_planes;
    bool merges = to.channels > 1 && !to.planar && store->by_planes;

    if (store->step->mirror) {
        row_planes next = arranges || store->transforms ? planes_in(&store->mirrored) : dst;
        for (int plane = 0; plane < shape_planes(from); plane++)
            row_mirror(&store->mirror, plane_of(next, plane), plane_of(pixels, plane), count);
        pixels = next;
    }
    if (arranges) {
        row_planes next = store->transforms ? planes_for(store, &store->arranged, from.type) : dst;
        if (from.planar)
            row_merge(next.data, pixels, count, from.channels, type_size(from.type));
        else
            row_split(next, pixels.data, count, from.channels, type_size(from.type));
        pixels = next;
    }
    row_planes transformed = merges ? planes_for(store, &store->transformed, to.type) : dst;
    if (store->transforms)
        transform(store, transformed, pixels, count);
    if (merges)
        row_merge(dst.data, transformed, count, to.channels, type_size(to.type));
}

/* Fewer than BLOCK pixels are made up to it with zeros. */
static void store_short(row_store *store, row_planes dst, row_planes pixels, int count)
{
    enum { STRIDE = BLOCK * sizeof(float) };
    _Alignas(CACHE_LINE) uint8_t before[MAX_CHANNELS * STRIDE] = {0}, after[MAX_CHANNELS * STRIDE];
    const image_step *step = store->step;
    int skipped = step->mirror ? (BLOCK - count) * shape_pixel_bytes(step->src.shape) : 0;
    copy_planes((row_planes){before + skipped, STRIDE}, pixels, step->src.shape, count);
    store_piece(store, (row_planes){after, STRIDE}, (row_planes){before, STRIDE}, BLOCK);
    copy_planes(dst, (row_planes){after, STRIDE}, step->dst.shape, count);
}

void store_planes(row_store *store, row_planes pixels, int x, int y, int count)
{
    const image_step *step = store->step;
    x = step->mirror ? step->dst.shape.width - x - count : x;
    row_planes dst = {view_at(&step->dst, x, y, 0), step->dst.plane_stride};
    if (store->plain) {
        (store->streams ? stream_planes : copy_planes)(dst, pixels, step->dst.shape, count);
        return;
    }
    if (count < BLOCK) {
        store_short(store, dst, pixels, count);
        return;
    }

    ptrdiff_t from_size = shape_pixel_bytes(step->src.shape);
    ptrdiff_t to_size = shape_pixel_bytes(step->dst.shape);
    for (int done = 0; done < count; done += store->piece) {
        int start = imin(done, count - BLOCK), length = imin(count - start, store->piece);
        int place = step->mirror ? count - start - length : start;
        row_planes from = {pixels.data + start * from_size, pixels.stride};
        row_planes to = {dst.data + place * to_size, dst.stride};
        /* Or else reading would take turns with the work, and not overlap it. */
        if (step->primitive == PRIMITIVE_POINT && store->transforms && !step->src.shape.planar)
            prefetch(from.data + length * from_size, (size_t)(length * from_size));
        store_piece(store, store->streams ? planes_in(&store->finished) : to, from, length);
        if (store->streams)
            stream_planes(to, planes_in(&store->finished), step->dst.shape, length);
    }
}
