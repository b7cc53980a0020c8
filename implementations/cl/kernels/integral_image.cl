// The image is cut into bands of 8 rows. `sum_columns` sums each column above each band, and then each
// work-group of `integrate` sweeps along one band, with the prefix sums of its 8 rows in one uint8.
#include "group.h"
#include "tensor.h"

#define BAND 8
#define BANDS ((rows + BAND - 1) / BAND)
#define EACH_ROW(i) UNROLL for (int i = 0; i < BAND; i++)

// A vector of row i of a band, and 0 past the image.
#define PIXELS(band, i, x)                                                                                  \
    CONVERT(uint, LOAD(uchar, ROW(src, get_global_id(2) * rows + (band) * BAND + i) + (x),                  \
                       (band) * BAND + i < rows ? cols - (x) : 0))

// Rows of `above` hold whole vectors.
#define ABOVE(band, x) above[(get_global_id(2) * BANDS + (band)) * ((cols + LANES - 1) / LANES) + (x) / LANES]

#if KV_CPU

// A work-item takes SPAN columns.
kernel void sum_columns(INPUT(uchar, src), long rows, long cols, global uintv *above)
{
    const long first = get_global_id(0) * SPAN, end = min(first + SPAN, cols);
    for (long band = 0; band < BANDS; band++)
        for (long x = first; x < end; x += LANES) {
            uintv sum = 0;
            if (band) {
                sum = ABOVE(band - 1, x);
                EACH_ROW(i) sum += PIXELS(band - 1, i, x);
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
    uintv sum = 0;
    for (long band = first; band < end; band++) {
        ABOVE(band, x) = sum;
        EACH_ROW(i) sum += PIXELS(band, i, x);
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
    // equivalent: on a CPU a group is one work-item, with no others before it.
    for (long first = 0; first < cols; first += get_local_size(0) * LANES, swept += added) {
        // equivalent: on a CPU a group is one work-item, with no others before it.
        const long x = first + get_local_id(0) * LANES;
        uintv columns = x < cols ? ABOVE(band, x) : 0, sums[BAND];
        RowSums totals;
        EACH_ROW(i) {
            columns += PIXELS(band, i, x);
            sums[i] = prefix_sums(columns);
            totals.row[i] = LAST_LANE(sums[i]);
        }
        // equivalent: on a CPU a group is one work-item, with no others before it.
        const RowSums before = {swept + sum_before(totals.vector, &added, scratch)};
        EACH_ROW(i) if (band * BAND + i < rows)
            STORE(uint, ROW(dst, get_global_id(2) * rows + band * BAND + i) + x, cols - x, sums[i] + before.row[i]);
    }
}
