// Pixels of a patch in the form in which the device takes minima and maxima fastest.
#include "neighbourhood.h"

#if KV_CPU || defined(FLOAT_PIXELS)

typedef pixelv Ranked;
#define ranked_at neighbours
#define pixels_of(ranked) (ranked)
INLINE Ranked lesser(Ranked a, Ranked b) { return MIN(a, b); }
INLINE Ranked greater(Ranked a, Ranked b) { return MAX(a, b); }

#else

// A GPU orders pairs of 16-bit numbers, but no bytes. So each pixel is the upper byte of such a number:
// whatever is in the lower one cannot change the upper byte of a minimum. .lo has the even pixels.
typedef uint4 Ranked;

INLINE Ranked ranked_at(Patch patch, int dy, int dx)
{
    return (uint4)(word_at(patch, dy, dx - 1), word_at(patch, dy, dx + 3), word_at(patch, dy, dx),
                   word_at(patch, dy, dx + 4));
}

INLINE uchar8 pixels_of(Ranked ranked)
{
    return as_uchar8(keep_uint2(bitselect(ranked.lo >> 8, ranked.hi, (uint2)0xFF00FF00u)));
}

#if KV_PTX >= 90
#define OF_PAIRS(order) asm(#order ".u16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b))
#else
#define OF_PAIRS(order) a = as_uint(order(as_ushort2(a), as_ushort2(b)))
#endif
#define DEFINE_ORDER(name, order)                                                                         \
    INLINE uint name##_pairs(uint a, uint b)                                                              \
    {                                                                                                     \
        OF_PAIRS(order);                                                                                  \
        return a;                                                                                         \
    }                                                                                                     \
    INLINE Ranked name(Ranked a, Ranked b)                                                                \
    {                                                                                                     \
        return (uint4)(name##_pairs(a.x, b.x), name##_pairs(a.y, b.y), name##_pairs(a.z, b.z),            \
                       name##_pairs(a.w, b.w));                                                           \
    }
DEFINE_ORDER(lesser, min)
DEFINE_ORDER(greater, max)

#endif
