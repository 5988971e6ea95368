/* Which JPEGs a GPU can decode, and what it must be told of them. */
#include "lib/codec/jpeg/jpeg.h"

/* A block can be two bits long, and the GPU counts them in 32. */
enum { LARGEST_FILE = 1 << 29 };

static bool is_one_plain_scan(const struct jpeg_decompress_struct *jpeg)
{
    if (jpeg->progressive_mode || jpeg->arith_code || jpeg->data_precision != 8 || jpeg->Ss != 0 ||
        jpeg->Se != DCTSIZE2 - 1 || jpeg->comps_in_scan != jpeg->num_components)
        return false;
    for (int c = 0; c < jpeg->num_components; c++)
        if (jpeg->cur_comp_info[c] != &jpeg->comp_info[c])
            return false;
    return true;
}

static bool has_usual_components(const struct jpeg_decompress_struct *jpeg)
{
    const jpeg_component_info *luma = jpeg->comp_info;
    if (luma->h_samp_factor > 2 || luma->v_samp_factor > 2)
        return false;
    if (jpeg->jpeg_color_space != JCS_YCbCr)
        return jpeg->jpeg_color_space == JCS_GRAYSCALE;
    const jpeg_component_info *blue = luma + 1, *red = luma + 2;
    return blue->h_samp_factor * blue->v_samp_factor * red->h_samp_factor * red->v_samp_factor ==
               1 &&
           blue->dc_tbl_no == red->dc_tbl_no && blue->ac_tbl_no == red->ac_tbl_no;
}

static bool copy_huffman(huffman_table *to, JHUFF_TBL *const *tables, int number)
{
    if (number >= NUM_HUFF_TBLS || !tables[number])
        return false;
    memcpy(to->counts, tables[number]->bits + 1, sizeof to->counts);
    memcpy(to->symbols, tables[number]->huffval, sizeof to->symbols);
    return true;
}

/* libjpeg has yet to check that the tables which the scan names were defined. */
static bool copy_tables(const struct jpeg_decompress_struct *jpeg, jpeg_scan *scan)
{
    for (int c = 0; c < jpeg->num_components; c++) {
        int number = jpeg->comp_info[c].quant_tbl_no;
        if (number >= NUM_QUANT_TBLS || !jpeg->quant_tbl_ptrs[number])
            return false;
        memcpy(scan->steps[c], jpeg->quant_tbl_ptrs[number]->quantval, sizeof scan->steps[c]);
    }
    const jpeg_component_info *luma = jpeg->comp_info, *last = luma + jpeg->num_components - 1;
    huffman_table *to = scan->huffman;
    return copy_huffman(to + HUFFMAN_LUMA_DC, jpeg->dc_huff_tbl_ptrs, luma->dc_tbl_no) &&
           copy_huffman(to + HUFFMAN_LUMA_AC, jpeg->ac_huff_tbl_ptrs, luma->ac_tbl_no) &&
           copy_huffman(to + HUFFMAN_CHROMA_DC, jpeg->dc_huff_tbl_ptrs, last->dc_tbl_no) &&
           copy_huffman(to + HUFFMAN_CHROMA_AC, jpeg->ac_huff_tbl_ptrs, last->ac_tbl_no);
}

bool jpeg_describe_scan(const encoded_image *image, const struct jpeg_decompress_struct *jpeg,
                        const uint8_t *end_marker, jpeg_scan *scan)
{
    if (!end_marker || image->size > LARGEST_FILE || jpeg->scale_denom != 1 ||
        !is_one_plain_scan(jpeg) || !has_usual_components(jpeg) || !copy_tables(jpeg, scan))
        return false;
    const uint8_t *data = jpeg->src->next_input_byte;
    bool is_grey = jpeg->num_components == 1;
    scan->offset = (uint32_t)(data - image->bytes);
    scan->bytes = (uint32_t)(end_marker + 2 - data);
    scan->width = image->shape.width;
    scan->height = image->shape.height;
    scan->components = jpeg->num_components;
    scan->across = is_grey ? 1 : jpeg->max_h_samp_factor;
    scan->down = is_grey ? 1 : jpeg->max_v_samp_factor;
    scan->restart_interval = (int)jpeg->restart_interval;
    return true;
}
