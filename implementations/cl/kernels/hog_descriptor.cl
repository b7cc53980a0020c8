// Three passes: each pixel's vote, each cell's histogram, each block's normalisation.
// One work-item makes each sum, in a fixed order, so runs are equal to the bit.
#include "gradient.h"
#include "polar.h"

// A vote is the magnitude as a float, with the phase in the low byte that a small integer leaves free.
#define PHASE_BITS 0xFF

// A CPU's work-item takes a whole row of cells or blocks.
#define FOR_EACH_COLUMN(x, count) for (uint x = get_global_id(0); x < count; x += get_global_size(0))

kernel void vote(IMAGE(src), OUTPUT(int, votes), int is_signed, global const uint *tangents)
{
    FOR_EACH_PATCH(patch, src)
        FOR_EACH_ROW(i) {
            const intv gx = CONVERT(int, horizontal_difference(patch, i));
            const intv gy = CONVERT(int, vertical_difference(patch, i));
            const floatv magnitude = CONVERT(float, rounded_root(gx * gx + gy * gy));
            PUT_ROW(int, votes, patch, i, AS(int, magnitude) | phase_of(gx, gy, is_signed, tangents));
        }
}

// A histogram is made in parts of LANES bins. shares[phase][part] holds each one's share of a vote.
// Sizes are (x, y).
kernel void count_cells(INPUT(int, votes), global float *cells, global const floatv *all_shares,
                        int2 cell_count, int2 cell_size, int bins)
{
    const long y = get_global_id(1);
    const uint parts = (bins + LANES - 1) / LANES;
    FOR_EACH_COLUMN(column, cell_count.x * parts) {
        const int x = column / parts, first_bin = column % parts * LANES;
        global const floatv *shares = all_shares + column % parts;
        floatv histogram = 0;
        for (int i = 0; i < cell_size.y; i++) {
            global const int *row = ROW(votes, y * cell_size.y + i) + x * cell_size.x;
            floatv sum = 0;
            for (int j = 0; j < cell_size.x; j++)
                sum = FMA(as_float(row[j] & ~PHASE_BITS), shares[(row[j] & PHASE_BITS) * parts], sum);
            histogram += sum;
        }
        STORE(float, cells + (y * cell_count.x + x) * bins + first_bin, bins - first_bin, histogram);
    }
}

// A block is `rows` runs of `length` floats among the cells.
typedef struct {
    global const float *first;
    long pitch;
    int rows, length;
} Block;

#define FOR_EACH_PIECE(block, i, j) \
    for (int i = 0; i < block.rows; i++) for (int j = 0; j < block.length; j += LANES)

// The cells are followed by spare room, so a whole vector can be read anywhere.
INLINE floatv piece_of(Block block, int i, int j)
{
    const int lane[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return WIDE(vload)(0, lane) < block.length - j ? WIDE(vload)(0, block.first + i * block.pitch + j) : 0.0f;
}

// The root of the sum of min(v * scale, limit), or of its square.
INLINE float root_of_sum(Block block, float scale, float limit, bool squares)
{
    floatv sum = 0;
    FOR_EACH_PIECE(block, i, j) {
        const floatv v = piece_of(block, i, j) * scale, clipped = MIN(v, limit);
        sum += squares ? clipped * clipped : clipped;
    }
#if LANES == 16
    const float4 four = (sum.lo + sum.hi).lo + (sum.lo + sum.hi).hi;
#else
    const float4 four = sum;
#endif
    return sqrt((four.x + four.z) + (four.y + four.w));
}

// On a GPU several work-items share a block, so that their writes are adjacent.
#define TEAM (KV_CPU ? 1 : GPU_TEAM)

// `limit` is l2hys's threshold, and infinite for the other norms. Sizes and steps count cells.
kernel void normalise(global const float *cells, OUTPUT(float, dst), int2 cell_count, int2 block_size,
                      int2 block_step, int blocks_across, int bins, int squares, float limit)
{
    const long y = get_global_id(1), pitch = (long)cell_count.x * bins;
    FOR_EACH_COLUMN(column, blocks_across * TEAM) {
        const int x = column / TEAM;
        const Block block = {cells + y * block_step.y * pitch + (long)x * block_step.x * bins, pitch,
                             block_size.y, block_size.x * bins};
        const float scale = 1 / (root_of_sum(block, 1, INFINITY, squares) + 0.1f * block.rows * block.length);
        const float rescale = limit < INFINITY ? 1 / (root_of_sum(block, scale, limit, true) + 0.001f) : 1;
        global float *out = ROW(dst, y * blocks_across + x);
#if KV_CPU
        FOR_EACH_PIECE(block, i, j) {
            const floatv v = piece_of(block, i, j) * scale;
            STORE(float, out + (long)i * block.length + j, block.length - j, MIN(v, limit) * rescale);
        }
#else
        for (int i = 0; i < block.rows; i++)
            for (int j = column % TEAM; j < block.length; j += TEAM)
                out[(long)i * block.length + j] = MIN(block.first[i * pitch + j] * scale, limit) * rescale;
#endif
    }
}
