// A work-item converts 16 pixels of two rows at a time. Tensors have no padding, and `rows` counts pairs.
//
// Fixed point is faster than float on a GPU, and with 23 bits or more it is exact for Y, R, G and B.
#include "elementwise.h"
#include "saturate.h"

#define AT(name, index) (name + name##_offset + (index))

#ifdef NV12
#define CHROMA(KIND) KIND(uchar, uv)
#else
#define CHROMA(KIND) KIND(uchar, u), KIND(uchar, v)
#endif

// LOAD and STORE for half a vector.
INLINE uchar8 load_eight(global const uchar *address, long count)
{
    if (count >= 8 && IS_ALIGNED(address, 8))
        return as_uchar8(*(global const uint2 *)address);
    return LOAD(uchar, address, min(count, 8L)).lo;
}

INLINE void store_eight(global uchar *address, long count, uchar8 v)
{
    if (count >= 8 && IS_ALIGNED(address, 8))
        *(global uint2 *)address = as_uint2(v);
    else
        STORE(uchar, address, min(count, 8L), v.s0123456701234567);
}

#ifdef FROM_RGB

// In units of 2^-24. Those of Y are rounded up, so that a whole number is reached. The others add up to 0.
#define Y_WEIGHTS 3566837, 11999065, 1211315
#define U_WEIGHTS -1922168, -6466296, 8388464
#define V_WEIGHTS 8388591, -7619406, -769185

INLINE uint16 weighted(const uint16 rgb[3], uint red, uint green, uint blue, uint offset)
{
    return (rgb[0] * red + rgb[1] * green + rgb[2] * blue + (offset << 24)) >> 24;
}

INLINE uint8 across(uint16 chroma) { return (chroma.even + chroma.odd + 1) >> 1; }

kernel void color_convert(INPUT(uchar, rgb), OUTPUT(uchar, luma), CHROMA(OUTPUT), EXTENT)
{
    FOR_EACH_VECTOR(y, x) {
        const long count = cols - x;
        uint8 u_sum = 0, v_sum = 0;
        UNROLL for (int down = 0; down < 2; down++) {
            const long pixel = (2 * y + down) * cols + x;
            const uchar16 a = LOAD(uchar, AT(rgb, 3 * pixel), 3 * count);
            const uchar16 b = LOAD(uchar, AT(rgb, 3 * pixel + 16), 3 * count - 16);
            const uchar16 c = LOAD(uchar, AT(rgb, 3 * pixel + 32), 3 * count - 32);
            const uint16 colours[] = {
                CONVERT(uint, ((uchar16)(a.s0369, a.scf, b.s258b, b.se, c.s147a, c.sd))),
                CONVERT(uint, ((uchar16)(a.s147a, a.sd, b.s0369, b.scf, c.s258b, c.se))),
                CONVERT(uint, ((uchar16)(a.s258b, a.se, b.s147a, b.sd, c.s0369, c.scf)))};
            STORE(uchar, AT(luma, pixel), count, CONVERT(uchar, weighted(colours, Y_WEIGHTS, 0)));
            u_sum += across(weighted(colours, U_WEIGHTS, 128));
            v_sum += across(weighted(colours, V_WEIGHTS, 128));
        }
        const uchar16 chroma = CONVERT(uchar, ((uint16)(u_sum, v_sum) >> 1));
#ifdef NV12
        STORE(uchar, AT(uv, y * cols + x), count, chroma.s08192a3b4c5d6e7f);
#else
        store_eight(AT(u, (y * cols + x) / 2), count / 2, chroma.lo);
        store_eight(AT(v, (y * cols + x) / 2), count / 2, chroma.hi);
#endif
    }
}

#else

// The floor of a sum of weighted chroma, for both pixels of each pair. Exact sums are multiples of 1/10000,
// so adding half of that puts them well between two such steps.
#define FIXED(number) ((int)((number) * 8388608L / 10000))
INLINE int16 floored(int8 sum) { return ((sum + FIXED(1) / 2) >> 23).s0011223344556677; }

kernel void color_convert(INPUT(uchar, luma), CHROMA(INPUT), OUTPUT(uchar, rgb), EXTENT)
{
    FOR_EACH_VECTOR(y, x) {
        const long count = cols - x;
#ifdef NV12
        const uchar16 chroma = LOAD(uchar, AT(uv, y * cols + x), count).s02468ace13579bdf;
#else
        const uchar16 chroma = (uchar16)(load_eight(AT(u, (y * cols + x) / 2), count / 2),
                                         load_eight(AT(v, (y * cols + x) / 2), count / 2));
#endif
        const int16 centred = CONVERT(int, chroma) - 128;
        const int16 red = floored(centred.hi * FIXED(15748)), blue = floored(centred.lo * FIXED(18556));
        const int16 green = floored(centred.lo * -FIXED(1873) - centred.hi * FIXED(4681));
        UNROLL for (int down = 0; down < 2; down++) {
            const long pixel = (2 * y + down) * cols + x;
            const int16 grey = CONVERT(int, LOAD(uchar, AT(luma, pixel), count));
            const uchar16 r = SATURATE(uchar, grey + red), g = SATURATE(uchar, grey + green);
            const uchar16 b = SATURATE(uchar, grey + blue);
            STORE(uchar, AT(rgb, 3 * pixel), 3 * count,
                  ((uchar16)(r.s0123, r.s45, g.s0123, g.s4, b.s0123, b.s4).s06b17c28d39e4af5));
            STORE(uchar, AT(rgb, 3 * pixel + 16), 3 * count - 16,
                  ((uchar16)(g.s5678, g.s9a, b.s5678, b.s9, r.s6789, r.sa).s06b17c28d39e4af5));
            STORE(uchar, AT(rgb, 3 * pixel + 32), 3 * count - 32,
                  ((uchar16)(b.sabcd, b.sef, r.sbcde, r.sf, g.sbcde, g.sf).s06b17c28d39e4af5));
        }
    }
}

#endif
