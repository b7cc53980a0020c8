// histogram, and equalize_histogram, which starts with one of 256 bins.
#include "lookup.h"
#include "shares.h"

// On a CPU, equal neighbours count in different tables, so that none waits for the store before it.
#if KV_CPU
#define TABLES 8
#define INCREMENT(counter) ++*(counter)
#else
#define TABLES 1
#define INCREMENT atomic_inc
#endif
#define TABLE_PITCH (256 + 16)

// Adds the group's share to `totals`, of which the last is the ticket. True in the group that finishes them.
INLINE bool count(SHARED_IMAGE(src), global uint *totals, local uint *tables, uint num_bins, uint offset, uint range)
{
    FOR_EACH_PARTIAL(i, TABLES * TABLE_PITCH) tables[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_SHARED(at) {
        global const uchar *pixels = ROW(src, at.y) + at.x * LANES;
        if (LANES_AT(at) == LANES) {
            const pixel_lanes vector = {VECTOR_AT(src, at)};
            UNROLL for (int i = 0; i < LANES; i++)
                INCREMENT(tables + i % TABLES * TABLE_PITCH + (KV_CPU ? pixels[i] : vector.lane[i]));
        } else {
            for (int i = 0; i < LANES_AT(at); i++)
                INCREMENT(tables + pixels[i]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_PARTIAL(value, range) {
        uint total = 0;
        UNROLL for (int table = 0; table < TABLES; table++)
            total += tables[table * TABLE_PITCH + offset + value];
        if (total)
            atomic_add(totals + value * num_bins / range, total);
    }
    return arrives_last(totals + 256, tables + 256);
}

#define COUNT(num_bins, offset, range) \
    count(src, src_offset, src_pitch, rows, cols, each, totals, tables, num_bins, offset, range)
// Leaves the 0 that the next launch starts from.
#define TAKE_TOTAL(bin) atomic_xchg(totals + bin, 0)

kernel void histogram(SHARED_IMAGE(src), OUTPUT(uint, bins), global uint *totals, uint num_bins, uint offset,
                      uint range)
{
    local uint tables[TABLES * TABLE_PITCH];
    if (COUNT(num_bins, offset, range))
        FOR_EACH_PARTIAL(bin, num_bins) ROW(bins, 0)[bin] = TAKE_TOTAL(bin);
}

DEFINE_GROUP_SCAN(sum_before, uint)
DEFINE_GROUP_REDUCE(least_of_group, uint, min)

kernel void equalizing_table(SHARED_IMAGE(src), global uint *totals, global uchar *table)
{
    local uint tables[TABLES * TABLE_PITCH], bins[256], scratch[GROUP_ROOM];
    if (!COUNT(256, 0, 256))
        return;
    uint darkest = 255, seen = 0, added;
    FOR_EACH_PARTIAL(value, 256) {
        bins[value] = TAKE_TOTAL(value);
        darkest = bins[value] ? min(darkest, value) : darkest;
    }
    const ulong lowest = bins[least_of_group(darkest, scratch)], spread = rows * cols - lowest;
    for (uint first = 0; first < 256; first += get_local_size(0), seen += added) {
        const uint value = first + get_local_id(0);
        const ulong cumulative = seen + sum_before(bins[value], &added, scratch) + bins[value];
        table[value] = spread ? (510 * (cumulative - lowest) + spread) / (2 * spread) : value;
    }
}

kernel void equalize(SHARED_IMAGE(src), global const uchar *table, OUTPUT(uchar, dst))
{
    FOR_EACH_SHARED(at)
        look_up(ROW(dst, at.y) + at.x * LANES, ROW(src, at.y) + at.x * LANES, LANES_AT(at), table, 0, 255);
}
