// One program for each pair of sizes. SRC and DST are the signed types of those sizes, and the kinds of
// number that they hold are known at run time.
#include "elementwise.h"

enum { UNSIGNED, SIGNED, REAL };

#define UNSIGNED_SRC PASTE(u, SRC)
#define WIDE_SATURATED(T) PASTE(WIDE(convert_##T), _sat)

INLINE floatv real_of(VECTOR(SRC) bits)
{
    return sizeof(SRC) == 2 ? from_half(CONVERT(ushort, bits)) : AS(float, CONVERT(int, bits));
}

INLINE intv bits_of(floatv real) { return sizeof(DST) == 2 ? CONVERT(int, to_half(real)) : AS(int, real); }

INLINE intv cast_real(floatv real, int kind, long2 bounds)
{
    if (kind == REAL)
        return bits_of(real);
    const floatv whole = real == real ? round(real) : 0.0f;
    if (sizeof(DST) < 4)
        return CONVERT(int, CLAMP(whole, (float)bounds.x, (float)bounds.y));
    return kind == SIGNED ? WIDE_SATURATED(int)(whole) : AS(int, WIDE_SATURATED(uint)(whole));
}

// Every integer that is finite as a half is exact as a float, so nothing is rounded twice.
INLINE intv cast_signed(intv whole, int kind, long2 bounds)
{
    return kind == REAL ? bits_of(CONVERT(float, whole)) : CLAMP(whole, (int)bounds.x, (int)bounds.y);
}

INLINE intv cast_unsigned(uintv whole, int kind, long2 bounds)
{
    return kind == REAL ? bits_of(CONVERT(float, whole)) : AS(int, MIN(whole, (uint)bounds.y));
}

kernel void cast(INPUT(SRC, src), OUTPUT(DST, dst), EXTENT, int src_kind, int dst_kind, long2 bounds)
{
    FOR_EACH_VECTOR(y, x) {
        const VECTOR(SRC) bits = GET(SRC, src, y, x);
        intv result;
        if (src_kind == UNSIGNED)
            result = cast_unsigned(CONVERT(uint, AS(UNSIGNED_SRC, bits)), dst_kind, bounds);
        else if (src_kind == SIGNED || sizeof(SRC) == 1)
            result = cast_signed(CONVERT(int, bits), dst_kind, bounds);
        else
            result = cast_real(real_of(bits), dst_kind, bounds);
        PUT(DST, dst, y, x, CONVERT(DST, result));
    }
}
