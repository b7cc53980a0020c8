// Three passes: the extremes of each share, how often the image's occur, and where. Only the shares
// that hold an extreme are read again. In each pair of values, .x is for the least and .y for the greatest.
#include "shares.h"

typedef PASTE(PIXEL, 2) Extremes;

INLINE Extremes widest(Extremes a, Extremes b) { return (Extremes)(MIN(a.x, b.x), MAX(a.y, b.y)); }
DEFINE_GROUP_REDUCE(widest_of_group, Extremes, widest)
DEFINE_GROUP_REDUCE(sum_of_group, uint2, ADD)
DEFINE_GROUP_SCAN(sum_before, uint2)

kernel void share_extremes(SHARED_IMAGE(src), global Extremes *of_shares)
{
    local Extremes scratch[GROUP_ROOM];
    Extremes extremes = *ROW(src, 0);
    pixelv least = extremes.x, greatest = least;
    FOR_EACH_SHARED(at) {
        const pixelv v = padded(VECTOR_AT(src, at), LANES_AT(at), extremes.x);
        least = MIN(least, v);
        greatest = MAX(greatest, v);
    }
    FOLD_LANES(extremes.x, MIN, PIXEL, least);
    FOLD_LANES(extremes.y, MAX, PIXEL, greatest);
    extremes = widest_of_group(extremes, scratch);
    if (get_local_id(0) == 0)
        of_shares[get_group_id(0)] = extremes;
}

// Runs the statement after it for each pixel of the work-item's run that may be an extreme.
#define FOR_EACH_CANDIDATE(at, i)                                                                    \
    FOR_EACH_IN_ORDER(at)                                                                            \
        if (has_either(VECTOR_AT(src, at), wanted))                                                  \
            for (uint i = at.x * LANES; i < at.x * LANES + LANES_AT(at); i++)

INLINE bool has_either(pixelv v, Extremes wanted)
{
    union { pixelv vector; ulong word[sizeof(pixelv) / 8]; } hits;
    hits.vector = AS(PIXEL, v == wanted.x | v == wanted.y);
    ulong some = 0;
    UNROLL for (int i = 0; i < sizeof(pixelv) / 8; i++) some |= hits.word[i];
    return some;
}

INLINE uint2 matches(PIXEL pixel, Extremes wanted) { return (uint2)(pixel == wanted.x, pixel == wanted.y); }

// `starts` gets, for each work-item, the count of the earlier ones in its group.
kernel void count_places(SHARED_IMAGE(src), global const Extremes *of_shares, OUTPUT(PIXEL, least),
                         OUTPUT(PIXEL, greatest), global uint2 *counts, global uint2 *starts)
{
    local Extremes extremes[GROUP_ROOM];
    local uint2 scratch[GROUP_ROOM];
    Extremes wanted = of_shares[0];
    FOR_EACH_PARTIAL(i, get_num_groups(0)) wanted = widest(wanted, of_shares[i]);
    wanted = widest_of_group(wanted, extremes);
    if (get_global_id(0) == 0) {
        *ROW(least, 0) = wanted.x;
        *ROW(greatest, 0) = wanted.y;
    }
    uint2 own = 0, total;
    if (any(of_shares[get_group_id(0)] == wanted))
        FOR_EACH_CANDIDATE(at, x) own += matches(ROW(src, at.y)[x], wanted);
    starts[get_global_id(0)] = sum_before(own, &total, scratch);
    if (get_local_id(0) == 0)
        counts[get_group_id(0)] = total;
}

kernel void list_places(SHARED_IMAGE(src), INPUT(PIXEL, least), INPUT(PIXEL, greatest),
                        global const uint2 *counts, global const uint2 *starts, global int2 *min_loc,
                        global int2 *max_loc, uint2 room)
{
    local uint2 scratch[GROUP_ROOM];
    const Extremes wanted = (Extremes)(*ROW(least, 0), *ROW(greatest, 0));
    const bool has_places = any(counts[get_group_id(0)] != 0);
    uint2 next = 0;
    FOR_EACH_PARTIAL(i, has_places * get_group_id(0)) next += counts[i];
    next = sum_of_group(next, scratch) + starts[get_global_id(0)];
    if (has_places)
        FOR_EACH_CANDIDATE(at, x) {
            const uint2 found = matches(ROW(src, at.y)[x], wanted);
            if (found.x && next.x < room.x)
                min_loc[next.x++] = (int2)(at.y, x);
            if (found.y && next.y < room.y)
                max_loc[next.y++] = (int2)(at.y, x);
        }
}
