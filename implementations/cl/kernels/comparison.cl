// One program for each TYPE, which picks the relation at run time.
#include "strided.h"

#define T STORAGE(TYPE)

#ifdef WIDER
typedef VECTOR(T) Number;
#define VALUE(v, quantization) (v)
#else
typedef floatv Number;
#define VALUE(v, quantization) TO_REAL(TYPE, v, quantization)
#endif

enum { EQUAL, NOT_EQUAL, GREATER, GREATER_EQUAL, LESS, LESS_EQUAL };

// A true lane has all bits set.
INLINE ucharv compare(int relation, Number x, Number y)
{
    switch (relation) {
    case EQUAL: return CONVERT(uchar, x == y);
    case NOT_EQUAL: return CONVERT(uchar, x != y);
    case GREATER: return CONVERT(uchar, x > y);
    case GREATER_EQUAL: return CONVERT(uchar, x >= y);
    case LESS: return CONVERT(uchar, x < y);
    default: return CONVERT(uchar, x <= y);
    }
}

kernel void comparison(INPUT(T, src1), INPUT(T, src2), OUTPUT(uchar, dst), WALK, int relation,
                       Quantization src1_quant, Quantization src2_quant)
{
    FOR_EACH_STRIDED_VECTOR(at, x) {
        const Number first = VALUE(OPERAND(T, src1, s0, at, x), src1_quant);
        const Number second = VALUE(OPERAND(T, src2, s1, at, x), src2_quant);
        RESULT(uchar, dst, at, x, compare(relation, first, second));
    }
}
