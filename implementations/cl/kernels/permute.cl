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
#define PASSES (8 * SIDE / GROUP)

// Each row is rotated, so that neither 4 neighbouring rows nor 8 rows LANES apart meet in a bank.
INLINE int word_at(int row, int word) { return 32 * row + (word + row / LANES * 4 + row % 4) % 32; }

// `plane` is the height and width in src, and `pitches` are those of src and dst in bytes.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void transpose(INPUT(T, src), OUTPUT(T, dst), AXES, long2 plane, long2 pitches)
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

    for (int x = line; x < min(left.s1, (long)SIDE); x += GROUP / 8) {
        PASTE(T, _lanes) column;
        UNROLL for (int i = 0; i < LANES; i++)
            column.lane[i] = ((local T *)(tile + word_at(along + i, x / (LANES / 4))))[x % (LANES / 4)];
        STORE(T, AT(T, dst, at.s1 + x * pitches.s1) + along, left.s0 - along, column.vector);
    }
}
