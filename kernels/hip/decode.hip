/* Decoding a batch of JPEGs: their memory, and one launch of each kernel for them all. */
#include "kernels/hip/decode.h"
#include "kernels/hip/queue.h"

enum { PART_ALIGNMENT = 256 };

/* The MCUs that hold the region, with the rows of chroma that its first and last rows lean on. */
static image_rect mcus_for(const jpeg_scan &scan, image_rect region)
{
    int width = scan.across * JPEG_BLOCK, height = scan.down * JPEG_BLOCK, margin = scan.down - 1;
    int left = region.x / width, top = imax(region.y - margin, 0) / height;
    int bottom = imin(region.y + region.height + margin, scan.height);
    return {left, top, ceil_div(region.x + region.width, width) - left,
            ceil_div(bottom, height) - top};
}

static void plan_job(decoder_job *job, const gpu_jpeg &jpeg)
{
    const jpeg_scan &scan = job->scan = *jpeg.scan;
    job->data = jpeg.data;
    job->region = jpeg.region;
    job->pixels = jpeg.pixels;
    job->luma_blocks = scan.across * scan.down;
    job->mcu_blocks = job->luma_blocks + scan.components - 1;
    job->mcus_across = ceil_div(scan.width, scan.across * JPEG_BLOCK);
    job->shares_tables = memcmp(scan.huffman + HUFFMAN_LUMA_DC, scan.huffman + HUFFMAN_CHROMA_DC,
                                2 * sizeof(huffman_table)) == 0;
    job->mcus = mcus_for(scan, jpeg.region);
    job->checked_mcus = job->mcus_across * ceil_div(scan.height, scan.down * JPEG_BLOCK);
    job->piece_count = (scan.bytes + PIECE_BYTES - 1) / PIECE_BYTES;
}

static int kept_blocks(const decoder_job &job)
{
    return job.mcus.width * job.mcus.height * job.mcu_blocks;
}

static uint32_t grid_blocks(const decoder_job &job, int grid)
{
    if (grid == SPAN_GRID)
        return ceil_div((int)job.piece_count, SPAN_PIECES);
    if (grid == TRANSFORM_GRID)
        return ceil_div(kept_blocks(job), DECODER_THREADS);
    return ceil_div(job.region.width, PAINTED_COLUMNS) * ceil_div(job.region.height, PAINTED_ROWS);
}

/* Hands out the parts of a stretch of memory. From address zero, it measures them. */
struct memory_cursor {
    uintptr_t at;

    template <typename T> T *take(size_t count)
    {
        T *part = (T *)at;
        at += align_up(count * sizeof(T), PART_ALIGNMENT);
        return part;
    }
};

/* What the host prepares. The device's memory begins with a copy. */
struct decoder_table {
    decoder_job *jobs;
    uint32_t *first_blocks[GRID_COUNT], *refused;
};

static decoder_table take_table(memory_cursor *memory, size_t count)
{
    decoder_table table;
    table.jobs = memory->take<decoder_job>(count);
    for (uint32_t *&firsts : table.first_blocks)
        firsts = memory->take<uint32_t>(count + 1);
    table.refused = memory->take<uint32_t>(count);
    return table;
}

/* Returns the bytes of the coefficients and DCs, which come first, to be zeroed at once. */
static size_t take_workspace(memory_cursor *memory, decoder_job *jobs, size_t count)
{
    uintptr_t begin = memory->at;
    for (decoder_job *job = jobs; job < jobs + count; job++) {
        job->coefficients = memory->take<int16_t>((size_t)kept_blocks(*job) * JPEG_COEFFICIENTS);
        job->dc = memory->take<int16_t>((size_t)job->checked_mcus * job->mcu_blocks);
    }
    size_t coefficient_bytes = memory->at - begin;
    for (decoder_job *job = jobs; job < jobs + count; job++) {
        job->pieces = memory->take<piece_record>(job->piece_count);
        job->spans = memory->take<span_record>(grid_blocks(*job, SPAN_GRID));
        job->texts = memory->take<span_text>(TEXT_IS_SHARED ? 0 : grid_blocks(*job, SPAN_GRID));
        job->planes = memory->take<uint8_t>((size_t)kept_blocks(*job) * JPEG_COEFFICIENTS);
    }
    return coefficient_bytes;
}

static gpu_failure run_kernels(hipStream_t stream, const decoder_table &staged,
                               const decoder_table &uploaded, size_t count)
{
    auto list = [&](int grid) {
        return decoder_list{uploaded.jobs, uploaded.first_blocks[grid], (int)count};
    };
    auto blocks = [&](int grid) { return staged.first_blocks[grid][count]; };
    /* Before HIP 7, a launch that succeeds wipes out the error of the one before. */
    for (int pass = 0; pass < SYNCHRONISING_PASSES; pass++) {
        synchronise_spans(list(SPAN_GRID), blocks(SPAN_GRID), stream, pass);
        TRY(hipGetLastError());
    }
    write_coefficients(list(SPAN_GRID), blocks(SPAN_GRID), stream);
    TRY(hipGetLastError());
    sum_dc(list(SPAN_GRID), stream);
    TRY(hipGetLastError());
    transform_blocks(list(TRANSFORM_GRID), blocks(TRANSFORM_GRID), stream);
    TRY(hipGetLastError());
    paint_pixels(list(PAINT_GRID), blocks(PAINT_GRID), stream);
    return failure_of(hipGetLastError());
}

gpu_failure decode_jpegs(gpu_queue *queue, const gpu_jpeg *jpegs, size_t count,
                         const uint32_t **refused)
{
    if (count == 0)
        return NULL;
    TRY(begin_launches(queue));
    memory_cursor needed = {0};
    take_table(&needed, count);
    size_t table_bytes = needed.at;
    TRY(reserve(&queue->staged_jpegs, table_bytes));
    memory_cursor host = {(uintptr_t)queue->staged_jpegs.data};
    decoder_table staged = take_table(&host, count);
    for (uint32_t *firsts : staged.first_blocks)
        firsts[0] = 0;
    for (size_t i = 0; i < count; i++) {
        plan_job(&staged.jobs[i], jpegs[i]);
        for (int grid = 0; grid < GRID_COUNT; grid++)
            staged.first_blocks[grid][i + 1] =
                staged.first_blocks[grid][i] + grid_blocks(staged.jobs[i], grid);
    }

    take_workspace(&needed, staged.jobs, count);
    TRY(reserve(&queue->decoder_memory, needed.at));
    memory_cursor device = {(uintptr_t)queue->decoder_memory.data};
    decoder_table uploaded = take_table(&device, count);
    size_t coefficient_bytes = take_workspace(&device, staged.jobs, count);
    for (size_t i = 0; i < count; i++) {
        staged.refused[i] = 0;
        staged.jobs[i].refused = uploaded.refused + i;
    }

    hipStream_t stream = queue->stream;
    TRY(begin_span(queue, GPU_DECODE, 0));
    TRY(hipMemcpyAsync(uploaded.jobs, staged.jobs, table_bytes, hipMemcpyHostToDevice, stream));
    TRY(hipMemsetAsync(staged.jobs[0].coefficients, 0, coefficient_bytes, stream));
    TRY(run_kernels(stream, staged, uploaded, count));
    TRY(hipMemcpyAsync(staged.refused, uploaded.refused, count * sizeof(uint32_t),
                       hipMemcpyDeviceToHost, stream));
    *refused = staged.refused;
    return end_span(queue);
}
