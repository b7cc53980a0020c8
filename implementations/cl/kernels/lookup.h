// Table lookups in vectors of PIXEL.
#include "tensor.h"

// table[v + offset]. Lanes past the end of a row hold 0, which need not have an entry: hence `last`.
INLINE VECTOR(PIXEL) look_up(global const PIXEL *table, VECTOR(PIXEL) v, int offset, uint last)
{
    PASTE(PIXEL, _lanes) lanes = {v};
    UNROLL for (int i = 0; i < LANES; i++)
        lanes.lane[i] = table[min((uint)(lanes.lane[i] + offset), last)];
    return lanes.vector;
}
