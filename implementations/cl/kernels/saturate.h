// SATURATE(T, v): int lanes clamped to the range of T, and narrowed.
#include "tensor.h"

#define SATURATE(T, v) PASTE(saturate_, T)(v)

#define DEFINE_SATURATE(T, low, high) \
    INLINE T##v saturate_##T(intv v) { return CONVERT(T, CLAMP(v, low, high)); }

DEFINE_SATURATE(char, SCHAR_MIN, SCHAR_MAX)
DEFINE_SATURATE(short, SHRT_MIN, SHRT_MAX)
DEFINE_SATURATE(ushort, 0, USHRT_MAX)

#if KV_PTX && LANES >= 4
// One instruction clamps two lanes and shifts them into a word.
INLINE ucharv saturate_uchar(intv v)
{
    const int_lanes wide = {v};
    union { uint word[LANES / 4]; uchar_block block; } packed = {{0}};
    UNROLL for (int x = LANES - 2; x >= 0; x -= 2)
        asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;"
            : "+r"(packed.word[x / 4]) : "r"(wide.lane[x + 1]), "r"(wide.lane[x]));
    return AS(uchar, packed.block);
}
#else
DEFINE_SATURATE(uchar, 0, UCHAR_MAX)
#endif
