/* Encoding a batch of JPEGs: their memory, and one launch of each kernel for them all. */
#include "kernels/hip/encode.h"
#include "kernels/hip/queue.h"

static void prepare_tables(encoder_tables *tables, const jpeg_coding &coding)
{
    for (int i = 0; i < 2 * JPEG_COEFFICIENTS; i++) {
        int at = i % JPEG_COEFFICIENTS, step = coding.steps[i / JPEG_COEFFICIENTS][at];
        tables->quantizers[i / JPEG_COEFFICIENTS][at] = {
            step, jpeg_reciprocal(step), jpeg_zigzag(at % JPEG_BLOCK, at / JPEG_BLOCK)};
    }
    for (int table = 0; table < HUFFMAN_TABLES; table++) {
        const uint8_t *symbol = coding.tables[table].symbols;
        for (uint32_t length = 1, code = 0; length <= HUFFMAN_LONGEST; length++, code *= 2)
            for (int i = 0; i < coding.tables[table].counts[length - 1]; i++)
                tables->codes[table][*symbol++] = code++ << 8 | length;
    }
}

static void plan_job(encoder_job *job, const image_view &pixels)
{
    int side = pixels.shape.channels == 1 ? 1 : 2;
    job->pixels = pixels;
    job->luma_blocks = side * side;
    job->mcu_blocks = job->luma_blocks + pixels.shape.channels - 1;
    job->mcus_across = ceil_div(pixels.shape.width, side * JPEG_BLOCK);
    job->block_count = (int)jpeg_written_blocks(pixels.shape);
}

static uint32_t grid_blocks(const encoder_job &job, int grid)
{
    if (grid == CODE_GRID)
        return ceil_div(job.block_count, CODEC_THREADS);
    return ceil_div(job.block_count / job.mcu_blocks, TRANSFORMED_BLOCKS) * job.mcu_blocks;
}

/* What the host prepares. The device's memory begins with a copy. */
struct encoder_table {
    encoder_job *jobs;
    encoder_tables *tables;
    uint32_t *first_blocks[ENCODER_GRIDS], *word_count;
    gpu_scan *scans;
};

static encoder_table take_table(memory_cursor *memory, size_t count)
{
    encoder_table table;
    table.jobs = memory->take<encoder_job>(count);
    table.tables = memory->take<encoder_tables>(1);
    for (uint32_t *&firsts : table.first_blocks)
        firsts = memory->take<uint32_t>(count + 1);
    table.word_count = memory->take<uint32_t>(1);
    table.scans = memory->take<gpu_scan>(count);
    return table;
}

static void take_memory(memory_cursor *memory, encoder_table *table, encoder_job *jobs,
                        size_t count)
{
    *table = take_table(memory, count);
    size_t blocks = 0;
    for (size_t i = 0; i < count; i++) {
        jobs[i].coefficients =
            memory->take<int16_t>((size_t)jobs[i].block_count * JPEG_COEFFICIENTS);
        jobs[i].bits = memory->take<uint32_t>(jobs[i].block_count);
        blocks += jobs[i].block_count;
    }
    uint32_t *words = memory->take<uint32_t>(blocks * (JPEG_LONGEST_BLOCK_BYTES / 4));
    for (size_t i = 0; i < count; i++) {
        jobs[i].tables = table->tables;
        jobs[i].words = words;
        jobs[i].word_count = table->word_count;
        jobs[i].scan = (gpu_scan *)((uintptr_t)table->scans + i * sizeof(gpu_scan));
    }
}

static gpu_failure run_kernels(hipStream_t stream, const encoder_table &staged,
                               const encoder_table &uploaded, size_t count)
{
    auto list = [&](int grid) {
        return encoder_list{uploaded.jobs, uploaded.first_blocks[grid], (int)count};
    };
    auto blocks = [&](int grid) { return staged.first_blocks[grid][count]; };
    quantize_blocks(list(QUANTIZE_GRID), blocks(QUANTIZE_GRID), stream);
    TRY(hipGetLastError());
    measure_codes(list(CODE_GRID), blocks(CODE_GRID), stream);
    TRY(hipGetLastError());
    place_codes(list(CODE_GRID), stream);
    TRY(hipGetLastError());
    write_codes(list(CODE_GRID), blocks(CODE_GRID), stream);
    return failure_of(hipGetLastError());
}

gpu_failure encode_jpegs(gpu_queue *queue, const jpeg_coding *coding, const image_view *images,
                         size_t count, gpu_scans *encoded)
{
    TRY(begin_launches(queue));
    memory_cursor needed = {0};
    take_table(&needed, count);
    size_t table_bytes = needed.at;
    TRY(reserve(&queue->staged_encodings, table_bytes));
    memory_cursor host = {(uintptr_t)queue->staged_encodings.data};
    encoder_table staged = take_table(&host, count), uploaded;
    prepare_tables(staged.tables, *coding);
    *staged.word_count = 0;
    for (size_t i = 0; i < count; i++)
        plan_job(&staged.jobs[i], images[i]);
    for (int grid = 0; grid < ENCODER_GRIDS; grid++)
        lay_out_grid(staged.first_blocks[grid], count,
                     [&](size_t i) { return grid_blocks(staged.jobs[i], grid); });

    needed = {0};
    take_memory(&needed, &uploaded, staged.jobs, count);
    TRY(reserve(&queue->encoder_memory, needed.at));
    memory_cursor device = {(uintptr_t)queue->encoder_memory.data};
    take_memory(&device, &uploaded, staged.jobs, count);

    hipStream_t stream = queue->stream;
    TRY(begin_span(queue, GPU_ENCODE, 0));
    TRY(hipMemcpyAsync(uploaded.jobs, staged.jobs, table_bytes, hipMemcpyHostToDevice, stream));
    TRY(run_kernels(stream, staged, uploaded, count));
    TRY(hipMemcpyAsync(staged.scans, uploaded.scans, count * sizeof(gpu_scan),
                       hipMemcpyDeviceToHost, stream));
    *encoded = {staged.scans, staged.jobs->words};
    return end_span(queue);
}
