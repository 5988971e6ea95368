/* Decoding a batch of JPEGs: their memory, and one launch of each kernel for them all. */
#include "kernels/hip/decode.h"
#include "kernels/hip/queue.h"

static void plan_job(decoder_job *job, const gpu_jpeg &jpeg)
{
    const jpeg_layout *layout = jpeg.layout;
    const jpeg_frame *frame = &layout->frame;
    bool has_one_scan = !jpeg_is_progressive(layout);
    job->frame = *frame;
    job->scan_count = layout->scan_count;
    job->file = jpeg.file;
    job->data = jpeg.file + layout->scans->offset;
    job->region = jpeg.region;
    job->pixels = jpeg.pixels;
    job->luma_blocks = jpeg_luma_blocks(frame);
    job->mcu_blocks = jpeg_mcu_blocks(frame);
    job->mcus_across = jpeg_mcus_across(frame);
    job->cycle = has_one_scan ? jpeg_table_cycle(layout) : 0;
    job->restart_interval = has_one_scan ? layout->scans->restart_interval : 0;
    job->mcus = jpeg_mcus_for(frame, jpeg.region);
    job->checked_mcus = job->mcus_across * jpeg_mcus_down(frame);
    job->piece_count =
        has_one_scan ? ceil_div((int)(layout->length - layout->scans->offset), PIECE_BYTES) : 0;
}

static int kept_blocks(const decoder_job &job)
{
    return job.mcus.width * job.mcus.height * job.mcu_blocks;
}

static uint32_t grid_blocks(const decoder_job &job, int grid)
{
    if (grid == SPAN_GRID)
        return ceil_div((int)job.piece_count, SPAN_PIECES);
    if (grid == PROGRESSION_GRID)
        return job.scan_count > 1 ? job.frame.components + 1 : 0;
    if (grid == TRANSFORM_GRID)
        return ceil_div(kept_blocks(job), CODEC_THREADS);
    return ceil_div(job.region.width, PAINTED_COLUMNS) * ceil_div(job.region.height, PAINTED_ROWS);
}

/* What the host prepares. The device's memory begins with a copy. */
struct decoder_table {
    decoder_job *jobs;
    uint32_t *first_blocks[GRID_COUNT], *refused;
    jpeg_scan *scans;
    huffman_table *tables;
};

static decoder_table take_table(memory_cursor *memory, const gpu_jpeg *jpegs, size_t count)
{
    size_t scans = 0, tables = 0;
    for (const gpu_jpeg *jpeg = jpegs; jpeg < jpegs + count; jpeg++) {
        scans += jpeg->layout->scan_count;
        tables += jpeg->layout->table_count;
    }
    decoder_table table;
    table.jobs = memory->take<decoder_job>(count);
    for (uint32_t *&firsts : table.first_blocks)
        firsts = memory->take<uint32_t>(count + 1);
    table.refused = memory->take<uint32_t>(count);
    table.scans = memory->take<jpeg_scan>(scans);
    table.tables = memory->take<huffman_table>(tables);
    return table;
}

static void stage_layouts(decoder_table staged, decoder_table uploaded, const gpu_jpeg *jpegs,
                          size_t count)
{
    for (size_t i = 0, scans = 0, tables = 0; i < count; i++) {
        const jpeg_layout *layout = jpegs[i].layout;
        memcpy(staged.scans + scans, layout->scans, layout->scan_count * sizeof(jpeg_scan));
        memcpy(staged.tables + tables, layout->tables, layout->table_count * sizeof(huffman_table));
        staged.refused[i] = 0;
        staged.jobs[i].refused = uploaded.refused + i;
        staged.jobs[i].scans = uploaded.scans + scans;
        staged.jobs[i].tables = uploaded.tables + tables;
        scans += layout->scan_count;
        tables += layout->table_count;
    }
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
    if (blocks(SPAN_GRID) > 0) {
        for (int pass = 0; pass < SYNCHRONISING_PASSES; pass++) {
            synchronise_spans(list(SPAN_GRID), blocks(SPAN_GRID), stream, pass);
            TRY(hipGetLastError());
        }
        write_coefficients(list(SPAN_GRID), blocks(SPAN_GRID), stream);
        TRY(hipGetLastError());
        sum_dc(list(SPAN_GRID), stream);
        TRY(hipGetLastError());
    }
    if (blocks(PROGRESSION_GRID) > 0) {
        read_progressions(list(PROGRESSION_GRID), blocks(PROGRESSION_GRID), stream);
        TRY(hipGetLastError());
    }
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
    take_table(&needed, jpegs, count);
    size_t table_bytes = needed.at;
    TRY(reserve(&queue->staged_jpegs, table_bytes));
    memory_cursor host = {(uintptr_t)queue->staged_jpegs.data};
    decoder_table staged = take_table(&host, jpegs, count);
    for (size_t i = 0; i < count; i++)
        plan_job(&staged.jobs[i], jpegs[i]);
    for (int grid = 0; grid < GRID_COUNT; grid++)
        lay_out_grid(staged.first_blocks[grid], count,
                     [&](size_t i) { return grid_blocks(staged.jobs[i], grid); });

    take_workspace(&needed, staged.jobs, count);
    TRY(reserve(&queue->decoder_memory, needed.at));
    memory_cursor device = {(uintptr_t)queue->decoder_memory.data};
    decoder_table uploaded = take_table(&device, jpegs, count);
    size_t coefficient_bytes = take_workspace(&device, staged.jobs, count);
    stage_layouts(staged, uploaded, jpegs, count);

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
