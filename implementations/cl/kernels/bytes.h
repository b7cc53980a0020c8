// Comparisons of bytes. A GPU has no lanes so narrow, and takes them four to a word.
#include "tensor.h"

// Use bitwise operators on it, and subtract only where no byte borrows.
typedef BLOCK(uchar) Bytes;

#if KV_CPU
#define EVERY_BYTE(byte) ((Bytes)(byte))
INLINE Bytes at_least(Bytes a, Bytes b) { return AS(uchar, a >= b); }
#else
#define EVERY_BYTE(byte) ((Bytes)((byte) * 0x01010101u))
// 255 where a >= b. The low seven bits are subtracted, and decide where the top bits are equal.
INLINE Bytes at_least(Bytes a, Bytes b)
{
    const uint top = 0x80808080u;
    const Bytes low = (a | top) - (b & ~top);
    return ((((a & ~b) | (~(a ^ b) & low)) & top) >> 7) * 255;
}
#endif

INLINE Bytes either(Bytes mask, Bytes if_set, Bytes otherwise) { return (mask & if_set) | (~mask & otherwise); }
