#include "kernels/cpu/tuned/median_ranks.h"

enum { KEY_BYTES = 4, BUCKETS = 256, WORD_BITS = 64 };

ranked_tile ranks_lay_out(int places, workspace_cursor *memory)
{
    ranked_tile tile;
    tile.sorted = workspace_take(memory, places * sizeof *tile.sorted);
    tile.spare = workspace_take(memory, places * sizeof *tile.spare);
    tile.ranks = workspace_take(memory, places * sizeof *tile.ranks);
    tile.inside = workspace_take(memory, ceil_div(places, WORD_BITS) * sizeof *tile.inside);
    return tile;
}

INLINE int bucket_of(uint64_t value, int byte)
{
    return (uint8_t)(value >> (32 + 8 * byte));
}

/* A radix sort. Its passes are even in number, so it ends where it began. */
static void rank_values(ranked_tile tile, ranked_rows rows, int across, int down)
{
    uint32_t starts[KEY_BYTES][BUCKETS + 1] = {{0}}, count = 0;
    uint64_t *from = tile.sorted, *to = tile.spare;
    for (int y = 0; y < down; y++)
        for (int x = 0; x < across; x++, count++) {
            from[count] =
                (uint64_t)range_key(rows.from[y][x * rows.spacing + rows.channel]) << 32 | count;
            for (int byte = 0; byte < KEY_BYTES; byte++)
                starts[byte][bucket_of(from[count], byte) + 1]++;
        }
    for (int byte = 0; byte < KEY_BYTES; byte++) {
        for (int bucket = 1; bucket < BUCKETS; bucket++)
            starts[byte][bucket] += starts[byte][bucket - 1];
        for (uint32_t i = 0; i < count; i++)
            to[starts[byte][bucket_of(from[i], byte)]++] = from[i];
        uint64_t *made = to;
        to = from;
        from = made;
    }
    for (uint32_t rank = 0; rank < count; rank++)
        tile.ranks[(uint32_t)tile.sorted[rank]] = rank;
}

/* `below` counts the bits that are set in the words before `word`. */
typedef struct {
    uint64_t *inside;
    uint32_t word;
    int below;
} rank_set;

/* Returns how many of them lie before the set's word. */
INLINE int toggle_ranks(const rank_set *set, const uint32_t *ranks, int count, ptrdiff_t stride)
{
    int before = 0;
    for (int i = 0; i < count; i++) {
        uint32_t rank = ranks[i * stride];
        set->inside[rank / WORD_BITS] ^= (uint64_t)1 << rank % WORD_BITS;
        before += rank / WORD_BITS < set->word;
    }
    return before;
}

/* The rank that has `middle` others before it. */
INLINE uint32_t select_rank(rank_set *set, int middle)
{
    while (set->below > middle)
        set->below -= __builtin_popcountll(set->inside[--set->word]);
    while (set->below + __builtin_popcountll(set->inside[set->word]) <= middle)
        set->below += __builtin_popcountll(set->inside[set->word++]);
    uint64_t bits = set->inside[set->word];
    int place = 0;
    for (int left = middle - set->below, half = WORD_BITS / 2; half > 0; half /= 2) {
        int count = __builtin_popcountll(bits >> place & (((uint64_t)1 << half) - 1));
        int passes = -(count <= left);
        place += half & passes;
        left -= count & passes;
    }
    return set->word * WORD_BITS + (uint32_t)place;
}

/* The window goes down one column and up the next, so that it is only ever built once. */
void ranks_medians(ranked_tile tile, ranked_rows rows, const window_params *window)
{
    int width = window->width, height = window->height, middle = width * height / 2;
    ptrdiff_t across = rows.width + width - 1, down = rows.height + height - 1;
    rank_values(tile, rows, (int)across, (int)down);
    rank_set set = {
        memset(tile.inside, 0, ceil_div((int)(across * down), WORD_BITS) * sizeof *tile.inside)};
    for (int y = 0; y < height; y++)
        toggle_ranks(&set, tile.ranks + y * across, width, 1);

    for (int x = 0, y = 0, way = 1;;) {
        uint64_t median = tile.sorted[select_rank(&set, middle)];
        rows.to[y][x * rows.spacing + rows.channel] = range_value((uint32_t)(median >> 32));
        const uint32_t *corner = tile.ranks + y * across + x;
        if (y + way >= 0 && y + way < rows.height) {
            set.below += toggle_ranks(&set, corner + (way > 0 ? height : -1) * across, width, 1) -
                         toggle_ranks(&set, corner + (way > 0 ? 0 : height - 1) * across, width, 1);
            y += way;
        } else if (++x < rows.width) {
            set.below += toggle_ranks(&set, corner + width, height, across) -
                         toggle_ranks(&set, corner, height, across);
            way = -way;
        } else {
            return;
        }
    }
}
