// One program for each TYPE, which picks the function at run time. Plain integers also define WIDER.
#include "power.h"
#include "strided.h"

#define T STORAGE(TYPE)

enum { ADD, SUB, MUL, MINIMUM, MAXIMUM, SQUARED_DIFF, PRELU, DIV, POW };

#ifdef WIDER
// Results are exact in the wider type. To wrap, `bounds` are its own range.
typedef VECTOR(WIDER) Number;
#define WIDEN(v, quantization) CONVERT(WIDER, v)
#define NARROW(v) CONVERT(T, CLAMP(v, (WIDER)bounds.x, (WIDER)bounds.y))
#define FACTOR(v) CONVERT(WIDER, NARROW(v))
#define KEEPING_NAN(y, extreme) (extreme)

INLINE Number divide(Number x, Number y)
{
    // 32 bits divide faster, but must not meet the two divisors that trap.
    const Number safe = y == 0 || y == -1 ? 1 : y;
    const Number truncated = CONVERT(WIDER, CONVERT(int, x) / CONVERT(int, safe));
    const Number floored = truncated * safe != x && (x ^ safe) < 0 ? truncated - 1 : truncated;
    return safe == y ? floored : x * y;
}
#else
typedef floatv Number;
#define WIDEN(v, quantization) TO_REAL(TYPE, v, quantization)
#define NARROW(v) FROM_REAL(TYPE, v, dst_quant)
#define FACTOR(v) (v)
#define KEEPING_NAN(y, extreme) (y != y ? y : extreme)
#define divide(x, y) (x / y)
#endif

INLINE Number apply(int function, Number x, Number y, long2 bounds)
{
    switch (function) {
    case ADD: return x + y;
    case SUB: return x - y;
    case MUL: return x * y;
    case MINIMUM: return KEEPING_NAN(y, MIN(x, y));
    case MAXIMUM: return KEEPING_NAN(y, MAX(x, y));
    case SQUARED_DIFF: return FACTOR(x - y) * FACTOR(x - y);
    case PRELU: return x > 0 ? x : x * y;
#ifdef POWER
    case POW: return power(x, y);
#endif
    default: return divide(x, y);
    }
}

kernel void binary(INPUT(T, src1), INPUT(T, src2), OUTPUT(T, dst), WALK, int function, long2 bounds,
                   Quantization src1_quant, Quantization src2_quant, Quantization dst_quant)
{
    FOR_EACH_STRIDED_VECTOR(at, x) {
        const BLOCK(T) first = OPERAND(T, src1, s0, at, x), second = OPERAND(T, src2, s1, at, x);
        const Number result =
            apply(function, WIDEN(UNPACK(T, first), src1_quant), WIDEN(UNPACK(T, second), src2_quant), bounds);
        RESULT(T, dst, at, x, NARROW(result));
    }
}
