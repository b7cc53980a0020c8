// One level of the pyramid from the one before, and optionally a copy of that one.
#define SHORT_SUMS ushort
#include "linear.h"

#if KV_CPU
typedef uchar16 halved __attribute__((aligned(1)));
#define IS_WHOLE_HALF(address) true
#define PACKED(v) (v)
#else
typedef uint halved;
#define IS_WHOLE_HALF(address) IS_ALIGNED(address, sizeof(halved))
#define PACKED(v) as_uint(v)
#endif

// Sums are taken at even indices; along an axis of even length the filter sits one further on.
INLINE void binomial(int weights[7], int length)
{
    const int around_odd[8] = {0, 0, 1, 4, 6, 4, 1, 0};
    UNROLL for (int i = 0; i < 7; i++)
        weights[i] = length & 1 ? around_odd[i + 1] : around_odd[i];
}

kernel void reduce(IMAGE(src), OUTPUT(uchar, copy), OUTPUT(uchar, dst))
{
    int down[7], across[7];
    binomial(down, rows);
    binomial(across, cols);
    FOR_EACH_PATCH(patch, src) {
        sumv sums[PATCH_ROWS];
        correlate_separable(sums, patch, down, across, true);
        FOR_EACH_ROW(i) {
            if (copy)
                PUT_ROW(uchar, copy, patch, i, neighbours(patch, i, 0));
            if (dst && i % 2 == 0 && patch.y + i < rows) {
                const uchar_lanes means = {CONVERT(uchar, sums[i] >> 8)};
                global uchar *target = ROW(dst, (patch.y + i) / 2) + patch.x / 2;
                const int count = (cols + 1 - patch.x) / 2;
                if (count >= LANES / 2 && IS_WHOLE_HALF(target))
                    *(global halved *)target = PACKED(means.vector.even);
                else
                    EACH_LANE(k, MIN(count, LANES / 2)) target[k] = means.lane[2 * k];
            }
        }
    }
}
