// T is the unsigned type of the elements' size, and a vector of it has 16 bytes on every device.
#include "strided.h"

// For rows that stay whole, and for planes too thin for tiles: each vector of dst is read by itself.
kernel void gather(INPUT(T, src), OUTPUT(T, dst), WALK)
{
    FOR_EACH_STRIDED_VECTOR(at, x) {
        PASTE(T, _lanes) v = {(VECTOR(T))0};
        if (steps.s0 == sizeof(T))
            v.vector = LOAD(T, AT(T, src, at.s0) + x, LEFT(at, x));
        else
            EACH_LANE(i, min(LEFT(at, x), (long)LANES)) v.lane[i] = *AT(T, src, at.s0 + (x + i) * steps.s0);
        RESULT(T, dst, at, x, v.vector);
    }
}

// `plane` is the height and width in src, and `pitches` are those of src and dst in bytes.
#define PLANES INPUT(T, src), OUTPUT(T, dst), AXES, long2 plane, long2 pitches

#if KV_CPU
// Zipping the upper half of the rows with the lower, once for each bit of LANES, transposes them.
INLINE void transpose_block(global char *to, global const char *from, long2 pitches)
{
    VECTOR(T) rows[LANES], zipped[LANES];
    UNROLL for (int i = 0; i < LANES; i++) rows[i] = *(global const BLOCK(T) *)(from + i * pitches.s0);
    UNROLL for (int done = 1; done < LANES; done *= 2) {
        UNROLL for (int i = 0; i < LANES; i++) {
            const VECTOR(T) upper = rows[i / 2], lower = rows[(i + LANES) / 2];
            zipped[i].even = i % 2 ? upper.hi : upper.lo;
            zipped[i].odd = i % 2 ? lower.hi : lower.lo;
        }
        UNROLL for (int i = 0; i < LANES; i++) rows[i] = zipped[i];
    }
    UNROLL for (int i = 0; i < LANES; i++) *(global BLOCK(T) *)(to + i * pitches.s1) = rows[i];
}

// A work-item takes a tile of these `sides`.
kernel void transpose(PLANES, long2 sides)
{
    const long4 at = locate(near, axes, rank, get_global_id(0));
    const long2 size = min(plane - at.s23, sides);
#define FROM(y, x) (AT(T, src, at.s0 + (y) * pitches.s0) + (x))
#define TO(y, x) (AT(T, dst, at.s1 + (x) * pitches.s1) + (y))
    if (size.s0 < LANES) {
        for (long y = 0; y < size.s0; y++)
            for (long x = 0; x < size.s1; x++)
                *TO(y, x) = *FROM(y, x);
    } else if (size.s1 < LANES) {
        for (long x = 0; x < size.s1; x++)
            for (long y = 0; y < size.s0; y++)
                *TO(y, x) = *FROM(y, x);
    } else {
        // The last block on each side moves back, and overlaps its neighbour.
        for (long x = 0; x < size.s1; x += LANES)
            for (long y = 0; y < size.s0; y += LANES) {
                const long top = min(y, size.s0 - LANES), left = min(x, size.s1 - LANES);
                transpose_block((global char *)TO(top, left), (global const char *)FROM(top, left), pitches);
            }
    }
}

#else
// For a short axis that becomes the last: a row of dst takes one element from each of `planes` in turn.
kernel void interleave(INPUT(T, src), OUTPUT(T, dst), WALK, Length planes, long plane_stride)
{
    FOR_EACH_STRIDED_VECTOR(at, x) {
        ulong pixel = at.s3 + x;
        int plane = take_index(&pixel, planes);
        long offset = at.s0 + pixel * sizeof(T) + plane * plane_stride;
        PASTE(T, _lanes) v = {(VECTOR(T))0};
        const int count = min(LEFT(at, x), (long)LANES);
        EACH_LANE(i, count) {
            v.lane[i] = *AT(T, src, offset);
            const bool wraps = ++plane == (int)planes.count;
            offset += wraps ? sizeof(T) - (planes.count - 1) * plane_stride : plane_stride;
            plane = wraps ? 0 : plane;
        }
        RESULT(T, dst, at, x, v.vector);
    }
}

// A group transposes a square tile whose rows are 8 vectors, or 32 words, long.
#define SIDE (8 * LANES)
#define IN_WORD (LANES / 4)
#define PASSES (8 * SIDE / GROUP)

// Each row is rotated, so that neither 4 neighbouring rows nor 8 rows LANES apart meet in a bank.
INLINE int word_at(int row, int word) { return 32 * row + (word + row / LANES * 4 + row % 4) % 32; }

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void transpose(PLANES)
{
    local uint tile[32 * SIDE];
    const long4 at = locate(near, axes, rank, get_group_id(0));
    const long2 left = plane - at.s23;
    const int line = get_local_id(0) / 8, part = get_local_id(0) % 8, along = part * LANES;

    // All loads are under way before the first is waited for.
    union { BLOCK(T) block; uint word[4]; } pieces[PASSES];
    UNROLL for (int pass = 0; pass < PASSES; pass++) {
        const int y = line + pass * (GROUP / 8);
        pieces[pass].block =
            LOAD_BLOCK(T, AT(T, src, at.s0 + y * pitches.s0) + along, y < left.s0 ? left.s1 - along : 0);
    }
    UNROLL for (int pass = 0; pass < PASSES; pass++)
        UNROLL for (int i = 0; i < 4; i++)
            tile[word_at(line + pass * (GROUP / 8), 4 * part + i)] = pieces[pass].word[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    // A word holds a few columns, so one pass down the tile makes as many rows of dst.
    for (int word = line; word < 32 && word * IN_WORD < left.s1; word += GROUP / 8) {
        union { uint word; T lane[IN_WORD]; } held[LANES];
        UNROLL for (int i = 0; i < LANES; i++)
            held[i].word = tile[word_at(along + i, word)];
        UNROLL for (int k = 0, x = word * IN_WORD; k < IN_WORD; k++, x++) {
            PASTE(T, _lanes) column;
            UNROLL for (int i = 0; i < LANES; i++) column.lane[i] = held[i].lane[k];
            if (x < left.s1)
                STORE(T, AT(T, dst, at.s1 + x * pitches.s1) + along, left.s0 - along, column.vector);
        }
    }
}
#endif
