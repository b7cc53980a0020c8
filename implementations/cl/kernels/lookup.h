// Table lookups in vectors of PIXEL.
#include "tensor.h"

// target[i] = table[source[i] + offset] for the first `count` lanes. `last` is the table's last index.
INLINE void look_up(global PIXEL *target, global const PIXEL *source, long count, global const PIXEL *table,
                    int offset, uint last)
{
#if KV_CPU && LANES == 64 && defined(__AVX512VBMI__)
    if (last >= 255) {
#define QUARTER(i) AS(char, LOAD(uchar, table + 64 * i, 64))
        const charv index = AS(char, LOAD(uchar, source, count));
        const charv low = __builtin_ia32_vpermi2varqi512(QUARTER(0), index, QUARTER(1));
        const charv high = __builtin_ia32_vpermi2varqi512(QUARTER(2), index, QUARTER(3));
        STORE(uchar, target, count, AS(uchar, index < (char)0 ? high : low));
        return;
    }
#endif
#if KV_CPU
    if (count >= LANES)
        UNROLL for (int i = 0; i < LANES; i++) target[i] = (table + offset)[source[i]];
    else
        EACH_LANE(i, count) target[i] = (table + offset)[source[i]];
#else
    // Lanes past `count` hold 0, which need not have an entry.
    PASTE(PIXEL, _lanes) lanes = {LOAD(PIXEL, source, count)};
    UNROLL for (int i = 0; i < LANES; i++) lanes.lane[i] = table[min((uint)(lanes.lane[i] + offset), last)];
    STORE(PIXEL, target, count, lanes.vector);
#endif
}
