// The image is cut into bands of 8 rows. `sum_columns` sums each column above each band, and then each
// work-group of `integrate` sweeps along one band, with the prefix sums of its 8 rows in one uint8.
#include "group.h"
#include "tensor.h"

#define BAND 8
#define BANDS ((rows + BAND - 1) / BAND)
#define EACH_ROW(i) UNROLL for (int i = 0; i < BAND; i++)

// Adds each row of a band to `columns`, and leaves each running sum in `sums`. Past the image is 0.
#define ADD_BAND(columns, sums, band, x) \
    add_band(&columns, sums, ROW(src, get_global_id(2) * rows + (band) * BAND) + (x), src_pitch, \
             rows - (band) * BAND, cols - (x))

INLINE void add_band(uintv *columns, uintv sums[BAND], global const uchar *first, long pitch, long rows,
                     long cols)
{
    uchar_block blocks[BAND];
    // The quick path spares a GPU from waiting for each load before it issues the next.
    if (rows >= BAND && IS_WHOLE(uchar, first, cols) && (KV_CPU || pitch % LANES == 0))
        EACH_ROW(i) blocks[i] = *(global const uchar_block *)(first + i * pitch);
    else
        EACH_ROW(i) blocks[i] = to_uchar_block(LOAD(uchar, first + i * pitch, i < rows ? cols : 0));
    EACH_ROW(i) sums[i] = *columns += CONVERT(uint, from_uchar_block(blocks[i]));
}

// Rows of `above` hold whole vectors.
#define ABOVE(band, x) above[(get_global_id(2) * BANDS + (band)) * ((cols + LANES - 1) / LANES) + (x) / LANES]

#if KV_CPU

// A work-item takes SPAN columns.
kernel void sum_columns(INPUT(uchar, src), long rows, long cols, global uintv *above)
{
    const long first = get_global_id(0) * SPAN, end = min(first + SPAN, cols);
    for (long band = 0; band < BANDS; band++)
        for (long x = first; x < end; x += LANES) {
            uintv sum = 0, unused[BAND];
            if (band) {
                sum = ABOVE(band - 1, x);
                ADD_BAND(sum, unused, band - 1, x);
            }
            ABOVE(band, x) = sum;
        }
}

INLINE uint16 prefix_sums(uint16 v)
{
    v += (uint16)(0, v.s012, v.s3456, v.s789abcde);
    v += (uint16)((uint2)0, v.s01, v.s2345, v.s6789abcd);
    v += (uint16)((uint4)0, v.s0123, v.s456789ab);
    return v + (uint16)((uint8)0, v.lo);
}
#define LAST_LANE(v) (v).sf

#else

// The work-items of a column of a group take a run of bands each, and then add the runs before theirs.
kernel void sum_columns(INPUT(uchar, src), long rows, long cols, global uintv *above)
{
    local uintv runs[GROUP_ROOM];
    const uint run = get_local_id(1), width = get_local_size(0);
    const long x = get_global_id(0) * LANES, length = (BANDS + get_local_size(1) - 1) / get_local_size(1);
    const long first = run * length, end = x < cols ? min(first + length, BANDS) : 0;
    uintv sum = 0, unused[BAND];
    for (long band = first; band < end; band++) {
        ABOVE(band, x) = sum;
        ADD_BAND(sum, unused, band, x);
    }
    runs[run * width + get_local_id(0)] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (uint earlier = 0; earlier < run; earlier++)
        sum += runs[earlier * width + get_local_id(0)];
    for (long band = first; band < end; band++)
        ABOVE(band, x) += sum;
}

INLINE uint4 prefix_sums(uint4 v)
{
    v += (uint4)(0, v.s012);
    return v + (uint4)((uint2)0, v.lo);
}
#define LAST_LANE(v) (v).s3

#endif

typedef union { uint8 vector; uint row[BAND]; } RowSums;
DEFINE_GROUP_SCAN(sum_before, uint8)

kernel void integrate(INPUT(uchar, src), long rows, long cols, global const uintv *above, OUTPUT(uint, dst))
{
    local uint8 scratch[GROUP_ROOM];
    const long band = get_global_id(1);
    uint8 swept = 0, added;
    for (long first = 0; first < cols; first += get_local_size(0) * LANES, swept += added) {
        const long x = first + get_local_id(0) * LANES;
        uintv columns = x < cols ? ABOVE(band, x) : 0, sums[BAND];
        RowSums totals;
        ADD_BAND(columns, sums, band, x);
        EACH_ROW(i) {
            sums[i] = prefix_sums(sums[i]);
            totals.row[i] = LAST_LANE(sums[i]);
        }
        const RowSums before = {swept + sum_before(totals.vector, &added, scratch)};
        EACH_ROW(i) if (band * BAND + i < rows)
            STORE(uint, ROW(dst, get_global_id(2) * rows + band * BAND + i) + x, cols - x,
                  sums[i] + before.row[i]);
    }
}
